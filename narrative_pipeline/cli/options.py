"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Folder = Annotated[Path, typer.Argument(help="The project's folder.", metavar="[FOLDER]")]
StudyName = Annotated[str, typer.Argument(help="A study named in narratives.yaml.")]
OnlyStudy = Annotated[str | None, typer.Option("--study", help="Only this study.")]
Format = Annotated[Literal["table", "csv", "json"], typer.Option("--format")]
HERE = Path()
