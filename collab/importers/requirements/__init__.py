"""Reading a requirements document into the outline of a plan."""
