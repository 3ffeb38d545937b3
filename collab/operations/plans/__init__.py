"""The verbs for missions, plans and their phases."""
