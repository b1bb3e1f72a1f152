"""Files to rows: all the work that depends on one file alone, and so can be kept."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl
from xxhash import xxh3_128

from narrative_pipeline.corpus import limits
from narrative_pipeline.corpus.cells import FAULT, ROW
from narrative_pipeline.corpus.cleaning import clean_texts
from narrative_pipeline.corpus.copies import signatures
from narrative_pipeline.corpus.formats import DOCUMENT_FORMATS, describes_corpus, extract
from narrative_pipeline.corpus.language_codes import GUESS, SURE, guess_languages, language_codes
from narrative_pipeline.corpus.packs import KEY, Packs
from narrative_pipeline.corpus.roles import (
    ID,
    LANGUAGE,
    ROLES,
    TEXT,
    YEAR,
    expected_columns,
    is_text_table,
    role_names,
    with_roles,
    within_years,
)
from narrative_pipeline.corpus.settings import CorpusSettings, filename_regex
from narrative_pipeline.corpus.sources import CorpusFile
from narrative_pipeline.corpus.tables import TABLE_SUFFIXES, MissingColumnError, parse_table
from narrative_pipeline.corpus.unpacking import (
    ARCHIVE_SUFFIXES,
    Content,
    UnreadableError,
    suffix_of,
    unpack,
    without_suffix,
)
from narrative_pipeline.digest import digest
from narrative_pipeline.models.threads import in_threads
from narrative_pipeline.progress import progress

SOURCE, CAVEAT, HASH = "_source", "_caveat", "_hash"
_VERSION = 1  # raise it when the same file would give other rows
_OWN_PACK_BYTES = 1_000_000  # smaller files share a pack
_BATCH_BYTES, _BATCH_ROWS = 8_000_000, 50_000
_READABLE = TABLE_SUFFIXES | ARCHIVE_SUFFIXES | set(DOCUMENT_FORMATS)
_OURS = dict.fromkeys([KEY, SOURCE, FAULT, CAVEAT, *ROLES], pl.String) | {ROW: pl.UInt32}
Record = dict[str, str | None]


def parse_files(files: list[CorpusFile], settings: CorpusSettings, packs: Packs) -> pl.DataFrame:
    """A row for each document, and for each thing set aside, in the order of the files."""
    shaping = {"columns", "filename", "years", "language", "sheet", "encoding"}
    recipe = digest(_VERSION, settings.model_dump(include=shaping))
    by_key: dict[str, CorpusFile] = {}
    keys_by_pack: dict[str, list[str]] = {}
    for file in files:
        key, size = _fingerprint(file, recipe)
        while key in by_key:
            key = digest(key)
        by_key[key] = file
        keys_by_pack.setdefault(key if size >= _OWN_PACK_BYTES else "small", []).append(key)

    def parse(keys: pl.Series) -> pl.DataFrame:
        return finish(_gather({key: by_key[key] for key in keys}, settings), settings)

    found = [packs.rows(name, pl.Series(keys), parse) for name, keys in keys_by_pack.items()]
    rows = pl.concat(found, how="diagonal")
    place = rows[KEY].cast(pl.Enum(list(by_key))).to_physical()
    return (rows if place.is_sorted() else rows.sort(place, maintain_order=True)).drop(KEY)


def batches(rows: pl.DataFrame, column: str) -> list[pl.DataFrame]:
    """Slices small enough to work on side by side in little memory."""
    weight = rows[column].str.len_bytes().fill_null(0).cast(pl.Int64) + _BATCH_BYTES // _BATCH_ROWS
    sizes = (weight.cum_sum() // _BATCH_BYTES).rle().struct.field("len").to_list()
    starts = pl.Series([0, *sizes]).cum_sum()
    return [rows.slice(start, size) for start, size in zip(starts, sizes, strict=False)]


def finish(rows: pl.DataFrame, settings: CorpusSettings) -> pl.DataFrame:
    """Clean and sign the texts, and guess the languages that are not given."""
    return pl.concat(in_threads(partial(_finish, settings=settings), batches(rows, TEXT)))


def _finish(rows: pl.DataFrame, settings: CorpusSettings) -> pl.DataFrame:
    text, limit = pl.col(TEXT), limits.MAX_DOCUMENT_CHARACTERS
    too_long = pl.lit(f"is over the limit of {limit:,} characters for a document; divide it")
    rows = rows.with_columns(
        pl.coalesce(FAULT, pl.when(text.str.len_chars() > limit).then(too_long))
    )
    wanted = within_years(pl.col(YEAR).cast(pl.Int32, strict=False), settings).fill_null(True)
    wanted |= ~pl.col(YEAR).str.contains(r"^[12][0-9]{3}$")
    texts = clean_texts(rows.select(pl.when(wanted & pl.col(FAULT).is_null()).then(text))[TEXT])
    wordless = pl.when(wanted & ~text.str.contains(r"[\p{L}\p{N}]")).then(pl.lit("has no text"))
    rows = rows.with_columns(texts).with_columns(pl.coalesce(FAULT, wordless))
    unlabelled = language_codes(rows[LANGUAGE]).is_null()
    if settings.language or not unlabelled.any():
        guesses = pl.DataFrame(schema={GUESS: pl.String, SURE: pl.Boolean}).clear(len(rows))
    else:
        guesses = guess_languages(texts.set(~unlabelled, None))
    return rows.hstack(guesses).hstack(signatures(texts).rename({"text_hash": HASH}))


def _fingerprint(file: CorpusFile, recipe: str) -> tuple[str, int]:
    """By content, as copying a project changes the times of its files."""
    hasher, size = xxh3_128(f"{recipe}{file[1:]}".encode(errors="replace")), 0
    if suffix_of(file.name) in _READABLE:
        with Content(file.source, file.name, Path(file.location)).open() as stream:
            while piece := stream.read(1 << 16):
                hasher.update(piece)
                size += len(piece)
    return hasher.hexdigest(), size


def _gather(files: dict[str, CorpusFile], settings: CorpusSettings) -> pl.DataFrame:
    frames: list[pl.DataFrame] = [pl.DataFrame(schema=_OURS)]
    records: list[Record] = []

    def flush() -> None:
        names = dict.fromkeys(chain.from_iterable(records))
        columns = {name: [record.get(name) for record in records] for name in names}
        frames.extend([pl.DataFrame(columns, dict.fromkeys(names, pl.String))] if records else [])
        records.clear()

    with progress("Reading files", len(files)) as advance:
        for key, file in files.items():
            for source, found in _read(file, settings):
                # A name that is not Unicode cannot be stored as it is.
                ours = {KEY: key, SOURCE: source.encode(errors="replace").decode()}
                if isinstance(found, dict):
                    records.append(found | ours)
                if len(records) >= _BATCH_ROWS // 10 or not isinstance(found, dict):
                    flush()
                if not isinstance(found, dict):
                    frames.append(found.with_columns(pl.lit(v).alias(n) for n, v in ours.items()))
            advance(1)
    flush()
    return pl.concat(frames, how="diagonal")


def _read(
    file: CorpusFile, settings: CorpusSettings
) -> Iterator[tuple[str, Record | pl.DataFrame]]:
    content = None
    for content in unpack(Content(file.source, file.name, Path(file.location))):
        named, packed = file.named and content.source == file.source, content.source != file.source
        if content.suffix in TABLE_SUFFIXES or is_text_table(content, settings):
            yield content.source, _table(content, settings, named)
            continue
        try:
            yield content.source, _document(content, settings, named, file.named and packed)
        except UnreadableError as error:
            if named:
                raise
            yield content.source, {FAULT: error.reason}
    if content is None:
        yield file.source, {FAULT: "is an empty archive"}


def _table(content: Content, settings: CorpusSettings, named: bool) -> Record | pl.DataFrame:
    """A damaged table stops the run, as it may hold a large part of the corpus."""
    table = parse_table(content, expected_columns(settings), settings.sheet, settings.encoding)
    if table.is_empty():
        return {FAULT: "has no rows"}
    if table[FAULT].count() == len(table):
        return table.select(ROW, FAULT)
    try:
        table = with_roles(table, settings, content.source)
    except MissingColumnError as error:
        if named or set(role_names(settings)[TEXT]) <= set(table.columns):
            raise
        return {FAULT: f"{error.reason}, or list the file under `metadata` or `exclude`"}
    fields = _name_fields(content.name, settings) or {}
    fields = {name: value for name, value in fields.items() if name not in (ID, *table.columns)}
    return table.with_columns(pl.lit(value, pl.String).alias(n) for n, value in fields.items())


def _document(content: Content, settings: CorpusSettings, named: bool, zipped: bool) -> Record:
    if content.suffix not in DOCUMENT_FORMATS:
        reason = f"{content.suffix} is not a format that can be read; save it as txt, docx or CSV"
        raise UnreadableError(content.source, reason)
    if not named and describes_corpus(content.name):
        raise UnreadableError(content.source, "describes the corpus, and is not part of it")
    fields = _name_fields(content.name, settings)
    if fields is None:
        reason = f"its name does not fit '{settings.filename}'; rename it, or change `filename`"
        raise UnreadableError(content.source, reason)
    name = content.name.partition("/")[2] if zipped else content.name
    text, own, caveat = extract(content, settings.encoding)
    record: Record = {ID: without_suffix(name).encode(errors="replace").decode()}
    return record | _by_role(own or {}, settings) | fields | {TEXT: text, CAVEAT: caveat}


def _name_fields(name: str, settings: CorpusSettings) -> Record | None:
    """What a file's name says, by the `filename` pattern; None if it does not fit."""
    if not settings.filename:
        return {}
    match = filename_regex(settings.filename).search(name.encode(errors="replace").decode())
    return match and {ID: without_suffix(match[0])} | _by_role(match.groupdict(), settings)


def _by_role(fields: Record, settings: CorpusSettings) -> Record:
    if not fields:
        return {}
    roles = {names[0]: role for role, names in role_names(settings).items() if len(names) == 1}
    return {roles.get(name, name): value for name, value in fields.items()}
