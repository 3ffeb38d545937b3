"""Finding the problems of a ledger, and fixing those that have one right answer."""
