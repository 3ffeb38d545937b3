"""What may be done, by whom and when. Every function here is pure: it does no I/O and reads no clock."""
