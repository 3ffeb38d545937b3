"""The methods of `Project`, one class for each topic."""
