"""Helpers for plain text that know nothing of the ledger: words, phrases, patterns and the shapes of secrets."""
