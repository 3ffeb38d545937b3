"""Asking git. Nothing here knows about tasks."""
