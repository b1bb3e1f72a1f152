"""The command that explains an actant map."""

from typing import Annotated

import typer

from narrative_pipeline.cli.options import HERE, Folder, Format, StudyName
from narrative_pipeline.cli.output import show, show_rows
from narrative_pipeline.project import Project

DocumentId = Annotated[str, typer.Argument(help="A document's id.")]


def distance(
    study: StudyName,
    first: DocumentId,
    second: DocumentId,
    folder: Folder = HERE,
    format: Format = "table",
) -> None:
    """Say why two documents are near or far on the actant map, role by role."""
    found = Project(folder).distance(study, first, second)
    if format != "table":
        show_rows(found.parts.columns, found.parts.iter_rows(), format)
        return
    show("\n".join(found.sentences) + "\n")
    rows = [(*words, round(gap, 3), f"{share:.0%}") for *words, gap, share in found.parts.rows()]
    show_rows(["part", first, second, "verdict", "squared distance", "share"], rows)
