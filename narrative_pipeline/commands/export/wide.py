"""One table with a row for each document: its metadata, and what every study says of it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

import polars as pl

from narrative_pipeline.methods import METHODS
from narrative_pipeline.store.frames import scan
from narrative_pipeline.store.tables import Table
from narrative_pipeline.store.tables.corpus import DOCUMENTS

DOCUMENTS_AT_ONCE = 500_000
WIDE = Table(
    "documents_wide",
    "A document, with its metadata and what the studies say of it.",
    DOCUMENTS.columns,
    open_ended=True,
)


def wide_table(
    tables: Mapping[str, pl.LazyFrame], studies: Sequence[str], scratch: Path
) -> tuple[pl.LazyFrame, dict[str, str]]:
    """The rows, and what the added columns mean. With several studies, each names its own."""

    def of_study(study: str, name: str) -> pl.LazyFrame:
        rows = tables[name]
        return rows if name == DOCUMENTS.name else rows.filter(study=study)

    documents, added, declared = tables[DOCUMENTS.name].drop("text", "text_hash"), [], {}
    taken = documents.collect_schema()
    for study in studies:
        for method in METHODS:
            columns = import_module(f"narrative_pipeline.methods.{method}.wide").columns
            for rows, meanings in columns(partial(of_study, study)):
                names = {}
                for name, meaning in meanings.items():
                    names[name] = f"{study}_{name}" if len(studies) > 1 else name
                    while names[name] in taken or names[name] in declared:
                        names[name] += "_"
                    declared[names[name]] = meaning
                added.append(rows.rename(names))
    return scan(_joined(documents, added, scratch)), declared


def _joined(documents: pl.LazyFrame, added: list[pl.LazyFrame], scratch: Path) -> Iterator[Path]:
    """Set down once for every format, and in slices, as joins of millions would fill the memory."""
    for start in range(0, documents.select(pl.len()).collect().item() or 1, DOCUMENTS_AT_ONCE):
        wide = documents.slice(start, DOCUMENTS_AT_ONCE).collect()
        is_inside = pl.col("document_id").is_in(wide["document_id"].implode())
        for rows in added:
            own = rows.filter(is_inside).collect(engine="streaming")
            wide = wide.join(own, "document_id", "left", maintain_order="left")
        wide.write_parquet(path := scratch / str(start), compression="lz4")
        yield path
