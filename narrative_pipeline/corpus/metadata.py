"""Joining the user's tables to the documents."""

from pathlib import Path

import polars as pl

from narrative_pipeline.corpus.bulk import AT
from narrative_pipeline.corpus.dates import parse_dates
from narrative_pipeline.corpus.files.cells import free_name
from narrative_pipeline.corpus.files.tables import ID_NAMES, find_column, read_table
from narrative_pipeline.corpus.keys import match_ids, match_keys
from narrative_pipeline.corpus.roles import DATE, ID, LANGUAGE, YEAR, role_names
from narrative_pipeline.corpus.settings import CorpusSettings, MetadataSettings, column_name
from narrative_pipeline.corpus.sifting import Sifting
from narrative_pipeline.corpus.text.language_codes import language_codes
from narrative_pipeline.errors import UserError

FILE_NAMES = ("file", "filename", "file_name")


def join_metadata(sifting: Sifting, block: MetadataSettings, path: Path) -> None:
    """Add a table's columns, never adding or losing a document."""
    settings, notes, bulk = sifting.settings, sifting.notes, sifting.bulk
    encoding = block.encoding or settings.encoding
    table = read_table(path, block.key.values(), sheet=block.sheet, encoding=encoding)
    fix = "correct its `key` under corpus.metadata"
    ours = [_our_column(sifting.metadata, column_name(name), settings, fix) for name in block.key]
    theirs = [find_column(table.columns, [name], block.path, fix) for name in block.key.values()]
    for our, their in zip(ours, theirs, strict=True):
        table = table.with_columns(_comparable(table[their], our, settings, block.path))
    table, disputed = _one_row_per_key(table, theirs)
    keys = pl.DataFrame([sifting.column(name) for name in ours])
    if ours == [ID]:
        places = match_ids(keys[ID], table[theirs[0]])
    else:
        places = match_keys(keys, table.select(theirs))
    notes += _account(keys, places, disputed, block)
    roles = {names[0]: role for role, names in role_names(settings).items()}
    added: list[pl.Series] = []
    for whole in table.drop(theirs):
        column, role, rows = whole.gather(places), roles.get(whole.name), sifting.rows
        name, taken = column.name, [*sifting.metadata, *(one.name for one in added)]
        held = role or name
        if role in (YEAR, DATE) and rows[role].has_nulls():
            dates, more = parse_dates(column, settings.dates, f"'{name}' in {block.path}")
            sifting.rows = rows.with_columns(
                pl.col(YEAR).fill_null(dates["year"]), pl.col(DATE).fill_null(dates["date"])
            )
            notes += more
        elif role == LANGUAGE and rows[role].has_nulls():
            sifting.rows = rows.with_columns(pl.col(role).fill_null(language_codes(column)))
        elif _says_more(
            column, sifting.column(held) if held in [*rows.columns, *sifting.metadata] else None
        ):
            if name in taken or role in (YEAR, DATE, LANGUAGE):
                name = free_name(column_name(f"{path.name.split('.')[0]} {name}"), taken)
                notes.append(
                    f"'{column.name}' of {block.path} is named '{name}', as that is taken."
                )
            added.append(whole.alias(name))
    if added:
        bulk.add(pl.DataFrame(added), places, sifting.rows[AT])


def _says_more(column: pl.Series, held: pl.Series | None) -> bool:
    if held is None:
        return column.count() > 0
    return bool((column.is_not_null() & column.ne_missing(held.cast(pl.String))).any())


def _our_column(metadata: list[str], name: str, settings: CorpusSettings, fix: str) -> str:
    if name in metadata:
        return name
    roles = {names[0]: role for role, names in role_names(settings).items()}
    roles |= {role[1:]: role for role in (YEAR, DATE, LANGUAGE)}
    roles |= dict.fromkeys([*ID_NAMES, *FILE_NAMES], ID)
    known = ["id", "year", "date", "language", *metadata]
    return roles.get(name) or find_column(known, [name], "The corpus", fix)


def _comparable(key: pl.Series, role: str, settings: CorpusSettings, source: str) -> pl.Series:
    if role in (YEAR, DATE):
        dates, _ = parse_dates(key, settings.dates, f"'{key.name}' in {source}")
        return dates[role[1:]].alias(key.name)
    return language_codes(key) if role == LANGUAGE else key


def _one_row_per_key(table: pl.DataFrame, keys: list[str]) -> tuple[pl.DataFrame, pl.Series]:
    """Where rows share a key, keep the values on which they agree; say which keys had others."""
    if not table.select(keys).is_duplicated().any():
        return table, pl.repeat(False, len(table), eager=True)
    values = pl.exclude(keys).drop_nulls()
    merged = table.group_by(keys, maintain_order=True).agg(values.unique())
    several = pl.exclude(keys).list.len() > 1
    disputed = merged.select(pl.any_horizontal(several, pl.col(keys[0]).is_null() & False))
    agreed = pl.when(~several).then(pl.exclude(keys).list.first()).name.keep()
    return merged.with_columns(agreed), disputed.to_series()


def _account(
    keys: pl.DataFrame, places: pl.Series, disputed: pl.Series, block: MetadataSettings
) -> list[str]:
    key = " and ".join(block.key)
    unmatched = keys.filter(places.is_null())
    examples = "; ".join(
        ", ".join("blank" if value is None else repr(str(value)[:40]) for value in row)
        for row in unmatched.unique(maintain_order=True).head(3).rows()
    )
    if len(unmatched) == len(keys):
        raise UserError(
            f"No row of {block.path} matches any document's {key} (such as {examples}): "
            "correct its `key` under corpus.metadata"
        )
    torn = int(disputed.gather(places.drop_nulls()).sum())
    if 2 * torn > places.count():
        raise UserError(
            f"{block.path} has several differing rows for most values of {key}: "
            "add the column that tells them apart, as in `keys: [country, year]`"
        )
    notes = []
    if len(unmatched):
        notes.append(
            f"{len(unmatched):,} of {len(keys):,} documents have no row in {block.path} "
            f"({key} such as {examples}); their values are empty."
        )
    if torn:
        notes.append(
            f"{torn:,} of {len(keys):,} documents have several rows in {block.path}; "
            "values on which those differ are empty."
        )
    return notes
