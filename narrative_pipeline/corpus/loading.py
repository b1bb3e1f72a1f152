"""From the `corpus:` settings to the documents table."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from filelock import FileLock

from narrative_pipeline.corpus.bulk import AT, LENGTH, Bulk
from narrative_pipeline.corpus.copies import FOLDED, originals_in
from narrative_pipeline.corpus.files.cells import FAULT, ROW, free_name, typed
from narrative_pipeline.corpus.files.formats import DOCUMENT_FORMATS
from narrative_pipeline.corpus.files.gathering import SOURCE
from narrative_pipeline.corpus.files.listing import CorpusFile, corpus_files, metadata_files
from narrative_pipeline.corpus.files.packs import KEY, Packs
from narrative_pipeline.corpus.files.parsing import (
    HASH,
    parse_files,
)
from narrative_pipeline.corpus.files.unpacking import suffix_of
from narrative_pipeline.corpus.metadata import join_metadata
from narrative_pipeline.corpus.misreads import misreads
from narrative_pipeline.corpus.parts import PART_COLUMNS, split_documents
from narrative_pipeline.corpus.roles import DATE, ID, LANGUAGE, TEXT, YEAR
from narrative_pipeline.corpus.rules import with_rules
from narrative_pipeline.corpus.settings import CorpusSettings
from narrative_pipeline.corpus.sifting import Sifting
from narrative_pipeline.corpus.sources.known import sources_of
from narrative_pipeline.corpus.sources.source import first_of_each_id
from narrative_pipeline.corpus.text.language_codes import (
    language_code,
)
from narrative_pipeline.errors import UserError
from narrative_pipeline.store.tables.corpus import DOCUMENTS

_OUR_NAMES = {
    ID: "document_id",
    YEAR: "year",
    DATE: "date",
    LANGUAGE: "language",
    TEXT: "text",
    HASH: "text_hash",
}
_MANY_FILES, _PREVIEWED_FILES = 20_000, 3000
_MANY_DOCUMENTS, _PREVIEWED_DOCUMENTS = 500_000, 100_000
_LENGTH = pl.col(TEXT).str.len_bytes().fill_null(0).alias(LENGTH)


@dataclass(frozen=True)
class Corpus:
    documents: pl.DataFrame
    rejected: pl.DataFrame
    notes: list[str]
    duplicate_ids: int  # documents set aside because a different text has their id
    # A row for each file: `source`; its `rows`, which were `kept`, `outside` the years, `set_aside`
    # for a fault, or set aside as a matter of `routine`; the commonest `reason` of its faults, and
    # the `first_rows` that have one.
    files: pl.DataFrame
    scale: float = 1  # of a preview: how many documents the corpus has for each of these


@dataclass(frozen=True)
class OpenCorpus:
    """A corpus whose texts and metadata are still on disk."""

    listed: Corpus  # its documents have ids, years, dates, languages, originals and LENGTH
    bulk: Bulk
    metadata: dict[str, str]  # by its public name, each column's name in the bulk

    def in_batches(self, rows: pl.DataFrame, sizes: list[int]) -> Iterator[pl.DataFrame]:
        """The listed documents whole, in the order that `rows` has them in."""
        held = [rows.lazy().select(name for name in DOCUMENTS.columns if name in rows.columns)]
        for public, name in self.metadata.items():
            column = self.bulk.column(name, rows[AT])
            column = column if name in PART_COLUMNS.values() else typed(column)
            held.append(self.bulk.set_down(column.to_frame(public)))
        start = 0
        for texts in self.bulk.in_order([TEXT, HASH], rows[AT], sizes):
            batch = texts.rename(_OUR_NAMES, strict=False)
            for part in held:
                batch = batch.hstack(part.slice(start, len(texts)).collect())
            yield batch.select(*DOCUMENTS.columns, *self.metadata)
            start += len(texts)

    def whole(self) -> Corpus:
        return self.loaded(self.listed.documents)

    def preview(self, is_needed: Callable[[], pl.Expr] = lambda: pl.lit(False)) -> Corpus:
        """All of it or, of very many documents, a random sample and those that are needed."""
        rows = self.listed.documents
        if len(rows) <= _MANY_DOCUMENTS:
            return self.whole()
        is_drawn = np.random.default_rng(0).random(len(rows)) < _PREVIEWED_DOCUMENTS / len(rows)
        return self.loaded(rows.filter(pl.lit(pl.Series(is_drawn)) | is_needed()))

    def loaded(self, rows: pl.DataFrame) -> Corpus:
        (documents,) = self.in_batches(rows.sort("document_id"), [len(rows)])
        return replace(
            self.listed, documents=documents, scale=len(self.listed.documents) / len(rows)
        )


@contextmanager
def open_corpus(
    settings: CorpusSettings,
    root: Path,
    cache_dir: Path,
    known_originals: pl.LazyFrame | None = None,
    files: list[CorpusFile] | None = None,
) -> Iterator[OpenCorpus]:
    """`known_originals` has the ids that stay originals if a copy of them has been added since."""
    files = files or corpus_files(settings, root)
    if settings.language and not language_code(settings.language):
        raise UserError(
            f"corpus.language: '{settings.language}' is unknown; give a code such as en"
        )
    cache_dir.mkdir(parents=True, exist_ok=True)
    # Or `plan` would sweep away what a run beside it is writing.
    with FileLock(cache_dir / "files.lock"):
        packs = Packs(cache_dir / "files")
        with packs.scratch() as scratch:
            yield _open(files, with_rules(settings, root), root, packs, scratch, known_originals)
        packs.sweep()


def load_corpus(
    settings: CorpusSettings,
    root: Path,
    cache_dir: Path,
    known_originals: Collection[str] = (),
    files: list[CorpusFile] | None = None,
) -> Corpus:
    known = pl.LazyFrame({"document_id": list(known_originals or ())}, {"document_id": pl.String})
    with open_corpus(settings, root, cache_dir, known, files) as corpus:
        return corpus.whole()


def help_to_parse(settings: CorpusSettings, root: Path, cache_dir: Path) -> None:
    """Leave in the cache whatever no other process is parsing."""
    files, packs = corpus_files(settings, root), Packs(cache_dir / "files")
    parse_files(files, with_rules(settings, root), packs, wait=False)


def preview_corpus(
    settings: CorpusSettings, root: Path, cache_dir: Path, files: list[CorpusFile] | None = None
) -> Corpus:
    """The corpus or, where that is very many files or documents, a random sample of it."""
    files = files or corpus_files(settings, root)
    if (
        len(files) <= _MANY_FILES
        or not {suffix_of(f.name) for f in files} <= DOCUMENT_FORMATS.keys()
    ):
        with open_corpus(settings, root, cache_dir, files=files) as opened:
            return opened.preview()
    sample = sorted(Random(0).sample(files, _PREVIEWED_FILES))
    try:
        with TemporaryDirectory() as scratch:
            corpus = load_corpus(settings, root, Path(scratch), files=sample)
    except UserError:  # which may be true of the sample alone
        return load_corpus(settings, root, cache_dir)
    return replace(corpus, scale=len(files) / len(sample))


def _open(
    files: list[CorpusFile],
    settings: CorpusSettings,
    root: Path,
    packs: Packs,
    scratch: Path,
    known_originals: pl.LazyFrame | None,
) -> OpenCorpus:
    sifting = Sifting(*_parsed(files, settings, packs, scratch), settings)
    bulk = sifting.bulk
    sifting.set_aside(pl.col(FAULT))
    sifting.read_dates()
    sifting.keep_years(undated=True)
    sifting.give_ids()
    sifting.read_languages()
    for block, path in zip(settings.metadata, metadata_files(settings, root), strict=True):
        join_metadata(sifting, block, path)
    sifting.keep_years(undated=False)
    sifting.give_languages()
    by_file, rejected = sifting.files(), sifting.rejected()
    documents, metadata = _public(sifting)
    notes, duplicate_ids = sifting.notes, sifting.duplicate_ids
    del sifting
    if settings.split:
        documents, bulk = split_documents(documents, bulk, settings.split, packs)
        metadata = PART_COLUMNS | metadata
    documents = _with_copies(documents, bulk, settings, known_originals)
    if copies := documents["copy_of"].count():
        notes.append(f"Copies of another document, marked and read once: {copies:,}.")
    notes += misreads(documents, bulk, settings)
    return OpenCorpus(Corpus(documents, rejected, notes, duplicate_ids, by_file), bulk, metadata)


def _parsed(
    files: list[CorpusFile], settings: CorpusSettings, packs: Packs, scratch: Path
) -> tuple[pl.DataFrame, Bulk]:
    """What must be known of every row from the start, in the order of the files; and the rest."""
    parts, keys = parse_files(files, settings, packs)
    place = pl.col(KEY).cast(pl.Enum(keys)).to_physical()
    merges = [source.merge for source in sources_of(settings) if source.merge]
    # Any other merge needs all the columns at once.
    if set(merges) - {first_of_each_id}:
        rows = pl.concat(parts, how="diagonal").collect().sort(place, maintain_order=True)
        while merges:
            rows = merges.pop(0)(rows)
        parts, place = [rows.lazy()], pl.lit(0).alias(KEY)
    light = place, pl.col(SOURCE).cast(pl.Categorical), ROW, ID, FAULT, _LENGTH
    rows = pl.concat(part.select(light).collect() for part in parts).with_row_index(AT)
    rows = (rows if rows[KEY].is_sorted() else rows.sort(KEY, maintain_order=True)).drop(KEY)
    for merge in merges:
        rows = merge(rows)
    return rows, Bulk(parts, scratch, _total(rows))


def _total(rows: pl.DataFrame) -> int:
    return int(rows[LENGTH].cast(pl.Int64).sum())


def _public(sifting: Sifting) -> tuple[pl.DataFrame, dict[str, str]]:
    """The rows under their public names; and for each column of metadata, its name in the bulk."""
    rows, names = sifting.rows.drop(SOURCE, ROW), sifting.metadata
    reserved = {*DOCUMENTS.columns, *(PART_COLUMNS if sifting.settings.split else ())}
    metadata = {}
    for name in names:
        if sifting.bulk.column(pl.col(name).is_not_null(), rows[AT]).any():
            public = free_name(f"source_{name}", names) if name in reserved else name
            metadata[public] = name
            if public != name:
                sifting.notes.append(f"Your column '{name}' is named '{public}'.")
    if undated := rows[YEAR].null_count():
        sifting.notes.append(f"Undated: {undated:,} of {len(rows):,} documents.")
    return rows.rename(_OUR_NAMES, strict=False), metadata


def _with_copies(
    documents: pl.DataFrame, bulk: Bulk, settings: CorpusSettings, known: pl.LazyFrame | None
) -> pl.DataFrame:
    """The original is the one known before, or else the earliest."""
    if settings.copies == "keep":
        return documents.with_columns(copy_of=pl.lit(None, pl.String))
    hashed = pl.col("document_id").hash()
    earlier = (documents.clear().lazy() if known is None else known).select(hashed).collect()
    is_new = ~hashed.is_in(earlier.to_series().implode())
    documents = documents.sort(is_new, "year", "date", "document_id", nulls_last=True)
    rows = documents.select(AT, bulk.column(FOLDED, documents[AT]))
    original = originals_in(rows, bulk, TEXT, near=settings.copies == "near")
    is_own = pl.Series(original == np.arange(len(documents)))
    return documents.with_columns(
        copy_of=documents["document_id"].gather(original).set(is_own, None)
    )
