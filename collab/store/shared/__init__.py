"""The store whose live ledger is a branch on a git remote. See docs/guides/work-across-machines.md."""
