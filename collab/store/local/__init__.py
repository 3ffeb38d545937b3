"""The files of local state other than the journal. None of them is committed."""
