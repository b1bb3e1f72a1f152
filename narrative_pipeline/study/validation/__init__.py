"""Checking a reader against trusted answers."""
