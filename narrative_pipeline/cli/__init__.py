"""The narratives command."""
