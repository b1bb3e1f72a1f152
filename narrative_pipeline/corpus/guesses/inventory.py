"""A first look at a corpus's files: which are documents, which tables, and which known exports."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from narrative_pipeline.corpus.files.cells import FAULT, TableOptions
from narrative_pipeline.corpus.files.cutting import cut
from narrative_pipeline.corpus.files.formats import DOCUMENT_FORMATS, describes_corpus
from narrative_pipeline.corpus.files.gathering import id_name
from narrative_pipeline.corpus.files.listing import CorpusFile, corpus_files
from narrative_pipeline.corpus.files.tables import TABLE_SUFFIXES, WORKBOOKS, parse_table
from narrative_pipeline.corpus.files.unpacking import (
    Content,
    SeveralTablesError,
    UnreadableError,
    unpack,
)
from narrative_pipeline.corpus.files.workbooks import sheet_names
from narrative_pipeline.corpus.guesses.columns import text_columns
from narrative_pipeline.corpus.roles import is_text_table
from narrative_pipeline.corpus.settings import CorpusSettings
from narrative_pipeline.corpus.sources.known import RECOGNISED, read_export
from narrative_pipeline.corpus.sources.source import Export, Source

_MOST_OPENED = 200  # of each kind of file, and then one in 500
_MOST_DOCUMENTS_OPENED = 30
_ROWS_OF_A_LARGE_CORPUS = 2_000_000
# Any bytes read as Latin-1, which is enough to tell the columns apart.
_OPTIONS = TableOptions({"text", "respondent_id"}, encoding="latin-1")


@dataclass(eq=False)
class Table:
    name: str
    path: Path | None  # if it is a file of its own in a folder, and so could be metadata
    rows: pl.DataFrame
    sheet: str | None = None  # if the workbook has several
    lacks_header: bool = False

    @property
    def is_of_a_year(self) -> bool:
        return bool(re.fullmatch(r"\D*[12]\d{3}\D*", self.sheet or ""))


@dataclass
class Inventory:
    files: list[CorpusFile]
    kinds: Counter[str] = field(default_factory=Counter)
    names: list[str] = field(default_factory=list)  # of the files that are one document each
    tables: list[Table] = field(default_factory=list)
    sources: dict[Source, list[Table]] = field(default_factory=lambda: defaultdict(list))
    rows: int = 0


def take_inventory(settings: CorpusSettings, root: Path) -> Inventory:
    found, plain = Inventory(corpus_files(settings, root)), Counter[str]()
    for file in found.files:
        # What is wrong with a file is said when the corpus is loaded.
        with suppress(UnreadableError):
            for content in unpack(Content(file.source, file.name, file.location)):
                suffix = content.suffix
                found.kinds[kind := suffix.lstrip(".") or "plain text"] += 1
                count = found.kinds[kind]
                is_sampled = count <= _MOST_OPENED and plain[kind] < _MOST_DOCUMENTS_OPENED
                if (is_sampled or count % 500 == 0) and found.rows < _ROWS_OF_A_LARGE_CORPUS:
                    is_loose = content.source == file.source and not file.named
                    with suppress(UnreadableError):
                        if _add(found, content, Path(file.location) if is_loose else None):
                            continue
                elif not plain[kind]:
                    continue
                if suffix in DOCUMENT_FORMATS and not describes_corpus(content.name):
                    plain[kind] += 1
                    found.names.append(id_name(file, content))
    return found


def _add(found: Inventory, content: Content, path: Path | None) -> bool:
    """Add the file if it is a table or an export, and say whether it was."""
    sheets: list = sheet_names(content) if content.suffix in WORKBOOKS else []
    is_table = content.suffix in TABLE_SUFFIXES or is_text_table(content, "text")
    first = next(pieces := cut(content, _OPTIONS))
    for sheet in sheets if len(sheets) > 1 else [None]:
        export = Export(first, _OPTIONS._replace(sheet=sheet))
        try:
            known = read_export(export, RECOGNISED)
        except SeveralTablesError:  # the trial will ask for `sheet`
            found.tables.append(Table(content.name, path, pl.DataFrame(schema={"text": pl.String})))
            return True
        if known:
            table = Table(content.name, path, _sound(known[1]), sheet)
            found.sources[known[0]].append(table)
        elif is_table:
            table = _table(export, path)
            found.tables += [table] if len(table.rows) or not sheet else []
        else:
            return False
        table.rows = pl.concat([table.rows, *_later_rows(table, pieces)], how="diagonal")
        found.rows += len(table.rows)
    return True


def _later_rows(table: Table, pieces: Iterator[Content]) -> Iterator[pl.DataFrame]:
    """Of a large table of documents, ever fewer pieces. Metadata must be whole to be matched."""
    for number, piece in enumerate(() if table.lacks_header else pieces, 1):
        if number.bit_count() == 1 or not text_columns(table.rows):
            known = read_export(Export(piece, _OPTIONS), RECOGNISED)
            yield _sound(known[1] if known else parse_table(piece, _OPTIONS))


def _table(export: Export, path: Path | None) -> Table:
    content, options = export.content, export.options
    rows = _sound(parse_table(content, options) if export.table is None else export.table)
    # A header that reads like a sentence may be a survey's question, or the first document.
    if any(name.count("_") > 2 or not name.isascii() for name in text_columns(rows)[:1]):
        bare = _sound(parse_table(content, options._replace(header=False)))
        if len(bare) == len(rows) + 1 and _starts_with_data(bare):
            return Table(content.name, path, bare, options.sheet, lacks_header=True)
    return Table(content.name, path, rows, options.sheet)


def _starts_with_data(rows: pl.DataFrame) -> bool:
    """Whether the first row's cells are spelled like those below them, digits apart."""
    texts = text_columns(rows)
    shapes = rows.drop(texts).head(200).select(pl.all().str.replace_all(r"\d+", "0"))
    if shapes.width:
        return 2 * sum(column.is_duplicated()[0] for column in shapes) >= shapes.width
    first = rows.item(0, 0) or ""
    return len(first) > 30 and not re.search(r"[?:？]|^(Please|Describe|Tell|Explain)", first)


def _sound(table: pl.DataFrame) -> pl.DataFrame:
    return table.filter(pl.col(FAULT).is_null()).drop("^_.*$")
