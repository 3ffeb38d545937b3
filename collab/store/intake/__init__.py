"""Taking into the live ledger what editors and git have done. docs/recovery.md states the rules."""
