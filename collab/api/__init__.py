"""What `Project` is made of: a session on a store, and the verbs that need the disk or git as well as the rules."""
