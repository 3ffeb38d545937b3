"""The small files of local state, beside the journal. None of them is committed."""
