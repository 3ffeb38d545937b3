"""One function for each verb and each query.

An operation is a function of a Context and its caller's arguments. It does no I/O and can be run
again, so the same operations serve a local file and a shared remote.
"""
