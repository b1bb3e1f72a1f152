"""Immutable files, the manifest that publishes them, and the DuckDB catalogue."""
