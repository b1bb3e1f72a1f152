"""Exporting a project: its published tables, and the archive that replicates them."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from narrative_pipeline.commands.export.archive import write_archive
from narrative_pipeline.commands.export.tables import export_tables
from narrative_pipeline.commands.export.wide import WIDE, wide_table
from narrative_pipeline.engine.graph import Graph
from narrative_pipeline.engine.planning import stale_nodes
from narrative_pipeline.errors import UserError
from narrative_pipeline.store.files import replacing
from narrative_pipeline.store.frames import scan_whole

ARCHIVE = "replication.zip"


def export(graph: Graph, folder: Path, formats: Collection[str]) -> list[str]:
    """Write the formats named (csv, parquet, xlsx, charts, archive), and return any notes."""
    store = graph.store
    files = store.table_files()
    if not any(files.values()):
        raise UserError(f"{store.root} has no results to export: run narratives run first")
    tables = {table.name: scan_whole(table, paths) for table, paths in files.items()}
    # Drawing takes as long as all the rest, and little of either holds Python's lock.
    with ThreadPoolExecutor(1) as drawing, TemporaryDirectory() as scratch:
        charts = drawing.submit(_charts, graph, folder / "charts") if "charts" in formats else None
        wide, meanings = wide_table(tables, list(graph.studies), Path(scratch))
        notes = export_tables(tables | {WIDE.name: wide}, folder, formats, meanings)
        _write_methods(graph, folder / "methods")
        archived = _archive(graph, folder) if "archive" in formats else []
        return notes + (charts.result() if charts else []) + archived


def _archive(graph: Graph, folder: Path) -> list[str]:
    if stale := stale_nodes(graph.select(), graph.store.manifest()):
        raise UserError(
            f"The tables are in {folder}, but {stale[0].key} is out of date, so an archive would "
            "not rebuild them: run narratives run, then export again"
        )
    write_archive(graph, folder / ARCHIVE)
    return [f"{ARCHIVE} holds the corpus's files whole: check that you may share them."]


def _write_methods(graph: Graph, folder: Path) -> None:
    """Each study's paragraph as its report has it, which is true of the tables beside it."""
    shown = graph.store.manifest().shown
    for study in graph.studies:
        report = shown.get(graph.last_node(study).key)
        if report and (text := report.facts.get("_methods")):
            with replacing(folder / f"{study}.txt") as draft:
                draft.write_text(f"{text}\n", "utf-8")


def _charts(graph: Graph, folder: Path) -> list[str]:
    from narrative_pipeline.commands.export.charts import export_charts
    from narrative_pipeline.report.step import finished_view

    notes = []
    for study in graph.studies:
        try:
            view = finished_view(graph, study)
        except UserError as error:
            notes.append(f"No charts were drawn. {error}")
        else:
            export_charts(view, folder / study)
    return notes
