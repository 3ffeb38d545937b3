"""The parts of `Project`: its methods, the session that runs them, and the verbs that need the disk or git."""
