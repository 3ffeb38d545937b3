"""The verbs that add, change, take and finish work."""
