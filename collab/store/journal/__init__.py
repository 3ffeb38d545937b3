"""The versions of the ledger that local state keeps."""
