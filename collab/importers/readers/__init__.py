"""One module for each source. A reader knows its source's layout and words, and nothing of the ledger."""
