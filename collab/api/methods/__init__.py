"""The methods of `Project`, one class for each topic.

A method that not every command needs imports its operation itself, so that a command starts quickly.
"""
