"""A finding as parts, so that the page can link them and the terminal can print them."""

from dataclasses import dataclass, field
from typing import Any

from narrative_pipeline.report.view import Narrative


@dataclass(frozen=True)
class Link:
    text: str
    show: dict[str, Any]  # the filters of the list of documents
    aside: str = ""


Part = str | Link | Narrative


@dataclass(frozen=True)
class Finding:
    claim: list[Part]
    evidence: list[Part] = field(default_factory=list)
    is_null: bool = False  # it says that nothing clear was found, and so does not lead

    def __str__(self) -> str:
        return " ".join(
            "".join(map(_plain, parts)) for parts in (self.claim, self.evidence)
        ).strip()


def _plain(part: Part) -> str:
    if isinstance(part, Narrative):
        return f"“{part.name}”"
    return part.text + part.aside if isinstance(part, Link) else part
