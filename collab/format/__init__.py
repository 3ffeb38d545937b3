"""Parsing the file into records and writing them back. Nothing here does I/O, and untouched bytes stay as they are."""
