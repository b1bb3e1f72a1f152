"""Commands that put a finished study to the test: a coding sheet, neighbours, a comparison."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from narrative_pipeline.cli.options import HERE, Folder, Format, OnlyStudy, StudyName
from narrative_pipeline.cli.output import show, show_rows
from narrative_pipeline.errors import UserError, choose
from narrative_pipeline.project import Project

if TYPE_CHECKING:
    import polars as pl


class _Study:
    """One study's published rows."""

    def __init__(self, folder: Path, name: str | None) -> None:
        from narrative_pipeline.config import load_settings

        self.project = Project(folder)
        studies = load_settings(self.project.path).studies
        studies = {key: study for key, study in studies.items() if "narratives" in study.methods}
        if name is None and len(studies) != 1:
            raise UserError(f"Name a study with --study; there are: {', '.join(studies) or 'none'}")
        self.name = choose(name or next(iter(studies)), studies, "study")
        self.settings = studies[self.name]

    def table(self, name: str) -> pl.DataFrame:
        rows = self.project.sql(
            f"SELECT * EXCLUDE (study) FROM {name} WHERE study = ?", [self.name]
        )
        if rows.is_empty():
            raise UserError(f"The study {self.name} has no {name} yet: narratives run makes them")
        return rows

    def metadata(self, *names: str) -> pl.DataFrame:
        """Every document's id and year, and the columns named, as text."""
        known = self.columns()
        chosen = (choose(name, known, "metadata column") for name in names)
        casts = (f'"{name}"::VARCHAR AS column_{place}' for place, name in enumerate(chosen))
        return self.project.sql(
            f"SELECT {', '.join(['document_id', 'year', *casts])} FROM documents"
        )

    def columns(self) -> list[str]:
        return self.project.sql("SELECT * EXCLUDE (text) FROM documents LIMIT 0").columns


def sample(
    folder: Folder = HERE,
    study: OnlyStudy = None,
    size: Annotated[int, typer.Option(min=1, max=10_000, help="How many documents.")] = 100,
    output: Annotated[
        Path | None,
        typer.Option(help="An .xlsx or .csv file; FOLDER/coding/STUDY.xlsx by default."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write a blind coding sheet for a random sample of the read documents."""
    from narrative_pipeline.study.validation.comparison import questions_in
    from narrative_pipeline.study.validation.sheet import draw_sheet, write_sheet

    found = _Study(folder, study)
    read = found.table("selected_documents").join(found.table("answers"), "document_id", "semi")
    drawn = draw_sheet(read, size, seed)
    texts = found.project.sql(
        "SELECT document_id, text FROM documents WHERE document_id IN (SELECT unnest(?))",
        [drawn["document_id"].to_list()],
    )
    path = output or folder / "coding" / f"{found.name}.xlsx"
    documents = drawn.join(texts, "document_id", maintain_order="left")
    write_sheet(path, documents, questions_in(found.table("questions")))
    inside = path.resolve().is_relative_to(found.project.path)
    name = path.resolve().relative_to(found.project.path) if inside else path.resolve()
    show(f"Wrote {len(drawn)} of the {len(read)} read documents to {path}.")
    show(f"Fill it in, add this to the study, and run again:  validation: {name.as_posix()}")


def nearest(
    speaker: Annotated[str, typer.Argument(help="A value of the speaker column, such as USA.")],
    folder: Folder = HERE,
    study: OnlyStudy = None,
    by: Annotated[str | None, typer.Option(help="The speaker column, if not the study's.")] = None,
    count: Annotated[int, typer.Option(min=1, help="How many neighbours.")] = 10,
    mark: Annotated[
        str | None, typer.Option(help="A metadata column to show beside each neighbour.")
    ] = None,
    format: Format = "table",
) -> None:
    """List who tells the mix of narratives closest to one speaker's, year by year."""
    import polars as pl

    from narrative_pipeline.corpus.settings import column_name
    from narrative_pipeline.study.estimates import nearest as divergences
    from narrative_pipeline.study.estimates.tables import usual_speaker

    found = _Study(folder, study)
    column = by or found.settings.speaker or usual_speaker(found.columns())
    if column is None:
        raise UserError(
            "Name the column that holds the speaker with --by, or speaker: in the study"
        )
    shares = found.table("document_narratives").sort("document_id", "narrative_id")
    width = shares["narrative_id"].n_unique()
    metadata = found.metadata(column_name(column), column_name(mark or column))
    documents = shares.gather_every(width).join(
        metadata, "document_id", "left", maintain_order="left"
    )
    choose(speaker, documents["column_0"].drop_nulls().unique().sort().to_list(), column)
    rows = divergences.nearest(
        documents["column_0"],
        documents["year"],
        shares["share"].to_numpy().reshape(-1, width),
        documents["salience"].to_numpy(),
        documents["is_read"].to_numpy(),
        count,
        speaker,
    )
    if rows.is_empty():
        raise UserError(f"{speaker} says too little on the subject to have neighbours: try another")
    if mark:
        marks = metadata.group_by(neighbour="column_0").agg(
            mark=pl.col("column_1").drop_nulls().mode().min()
        )
        rows = rows.join(marks, "neighbour", "left", maintain_order="left")
    if format == "table":
        rows = _by_year(rows)
    show_rows(rows.columns, rows.iter_rows(), format)
    if format == "table":
        show("\nJensen-Shannon divergence in bits; * marks a mix that is predicted, not read.")


def _by_year(rows: pl.DataFrame) -> pl.DataFrame:
    import polars as pl

    def starred(column: str) -> pl.Expr:
        return pl.when(column).then(pl.lit("")).otherwise(pl.lit("*"))

    mark = pl.format(" ({})", "mark").fill_null("") if "mark" in rows.columns else pl.lit("")
    divergence = pl.Series([f"{value:.4f}" for value in rows["divergence"]])
    cells = rows.select(
        "rank",
        year=pl.col("year").cast(pl.String).fill_null("all years") + starred("speaker_read"),
        cell=pl.col("neighbour") + starred("neighbour_read") + mark + " " + divergence,
    )
    return cells.pivot("year", index="rank", values="cell")


def compare(
    first: StudyName,
    second: StudyName,
    folder: Folder = HERE,
    second_folder: Annotated[
        Path | None, typer.Option(help="The second study's project, if it is another.")
    ] = None,
    pair_by: Annotated[
        str, typer.Option(help="Columns that pair a document with its twin, such as country,year.")
    ] = "document_id",
    table: Annotated[
        Literal["agreement", "shares", "narratives"] | None, typer.Option(help="Only this table.")
    ] = None,
    format: Format = "table",
) -> None:
    """Set two studies side by side: two readers, or one study in two languages."""
    import polars as pl

    from narrative_pipeline.corpus.settings import column_name
    from narrative_pipeline.study.validation import comparison

    def side(place: Path, name: str) -> comparison.Side:
        found = _Study(place, name)
        columns = found.metadata(*map(column_name, pair_by.split(",")))
        keys = columns.select("document_id", key=pl.concat_str("^column_.*$", separator=", "))
        return comparison.Side(name, found.table, keys)

    if format != "table" and table is None:
        raise UserError(f"--format {format} holds one table: choose it with --table")
    sides = side(folder, first), side(second_folder or folder, second)
    parts = {
        "narratives": (comparison.compare_narratives, "Narratives, paired by their answers"),
        "agreement": (comparison.compare_answers, "Agreement on the documents that both read"),
        "shares": (comparison.compare_shares, "Shares of all documents"),
    }
    for make, title in [parts[table]] if table else parts.values():
        rows = make(*sides)
        if format == "table":
            show(f"\n{title} (first: {first}; second: {second})")
            rows = rows.with_columns(pl.col(pl.Float64).round(3))
        if rows.is_empty() and format == "table":
            show("None. If they are translations under other ids, pair them with --pair-by.")
        else:
            show_rows(rows.columns, rows.iter_rows(), format)
