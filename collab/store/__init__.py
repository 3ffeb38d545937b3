"""Keeping the ledger on disk. Start reading at `file_store.py`.

location.py, worktrees.py   where the ledger and its local state are
file_store.py               a read or a write, from the lock to the saved file
loading.py                  makes a `LiveLedger` (live.py, live_file.py) for each call
intake/                     takes in what editors and git have done since the last call
journal/                    the recent versions of the ledger
files/                      locking, reading and replacing a file safely
local/                      the other files of local state
shared/                     the store for a ledger that is shared through a git remote
"""
