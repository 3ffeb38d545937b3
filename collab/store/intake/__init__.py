"""Taking into the live ledger what editors and git have done. Start reading at `catching_up.py`.

The five rules that it follows are in docs/guides/undo-and-recover.md.
"""
