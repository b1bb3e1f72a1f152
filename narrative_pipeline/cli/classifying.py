"""Commands for taxonomies."""

from pathlib import Path
from typing import Annotated

import typer

from narrative_pipeline.cli.options import HERE, Folder, Format, OnlyStudy
from narrative_pipeline.cli.output import show, show_rows
from narrative_pipeline.project import Project


def evaluate(
    folder: Folder = HERE,
    study: OnlyStudy = None,
    against: Annotated[
        Path | None, typer.Option(help="Trusted labels: a table, or SemEval's annotations.")
    ] = None,
    semeval: Annotated[
        Path | None, typer.Option(help="Write the study's labels here, in SemEval's layout.")
    ] = None,
    format: Format = "table",
) -> None:
    """Score a taxonomy study's labels, shortlist and explanations."""
    import polars as pl

    from narrative_pipeline.progress import say

    project = Project(folder)
    if semeval:
        for path in project.write_semeval(semeval, study):
            say(f"Wrote {path}")
        if not against:
            return
    evaluation = project.evaluate(against, study)
    rows = evaluation.measures
    if evaluation.bert_score is not None:
        own = pl.DataFrame({"level": "explanation", "bert_score": evaluation.bert_score})
        rows = pl.concat([rows, own], how="diagonal")
    if format == "table":
        rows = rows.with_columns(pl.col(pl.Float64).round(3))
    show_rows(rows.columns, rows.iter_rows(), format)
    for note in evaluation.notes:
        say(note)


def save_taxonomy(
    output: Annotated[Path, typer.Argument(help="A new .yaml file.")],
    folder: Folder = HERE,
    study: OnlyStudy = None,
) -> None:
    """Save the narratives that a study found as a taxonomy, to track them in other documents."""
    count = Project(folder).save_taxonomy(output, study)
    show(f"Wrote {output}, with {count} in all. Edit it, then name it under taxonomy: in a study.")
