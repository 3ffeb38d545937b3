"""The changes that follow by themselves, before and after every operation."""
