"""What a server needs besides `Project`: names for its callers, callers over a network, and folders of ledgers."""
