"""The journal: the present and the recent versions of the ledger, kept in local state."""
