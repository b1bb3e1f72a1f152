"""What a part of the report hands to the page."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Section:
    name: str  # its anchor, and the stem of its file in templates/
    label: str  # in the menu
    context: dict[str, Any]  # for the template, which also gets the view as `study`
    scripts: list[str] = field(default_factory=list)  # in static/
