"""Find the competing narratives in a corpus, who tells which, and how that changes."""

from narrative_pipeline.errors import UserError
from narrative_pipeline.project import Project

__all__ = ["Project", "UserError"]
