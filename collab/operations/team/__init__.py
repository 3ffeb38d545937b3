"""The verbs with which agents and people work together."""
