"""The verbs that work with the user's git repository: sync, share, move, resolve, diff and the merge driver."""
