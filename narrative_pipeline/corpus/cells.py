"""Cells as text, and types from text, so that a value never depends on its file's format."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from narrative_pipeline.corpus import limits
from narrative_pipeline.corpus.settings import column_name
from narrative_pipeline.corpus.unpacking import UnreadableError

# Our own columns start with an underscore, which column_name never leaves in a user's.
ROW = "_row"
FAULT = "_fault"
UNNAMED = "unnamed"
MISSING_WORDS = ["na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", ".", "-", "?"]
_INTEGER = r"^[-+]?(0|[1-9][0-9]{0,17})$"
_DECIMAL = r"^[-+]?((0|[1-9][0-9]{0,14})(\.[0-9]+)?|\.[0-9]+)([eE][-+][0-9]+)?$"
_SAMPLE = 100


def distinct_names(source: str, header: Sequence[str | None], expect: Collection[str]) -> list[str]:
    if len(header) > limits.MAX_COLUMNS:
        reason = f"has over {limits.MAX_COLUMNS:,} columns, the limit; keep those that you need"
        raise UnreadableError(source, reason)
    names: dict[str, None] = {}
    for place, cell in enumerate(header, 1):
        name = column_name(cell or "") or f"{UNNAMED}_{place}"
        if name in names and name in expect:
            raise UnreadableError(source, f"has two columns named '{name}'; rename one")
        names[free_name(name, names)] = None
    return list(names)


def free_name(name: str, taken: Collection[str]) -> str:
    number, free = 1, name
    while free in taken:
        number += 1
        free = f"{name}_{number}"
    return free


def value_text(value: Any) -> str | None:
    """A value of JSON, or an item of a nested column, as a spreadsheet would hold it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        return "\n".join(filter(None, map(value_text, value)))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return None if value != value else str(value)


def column_text(column: pl.Series) -> pl.Series:
    kind = column.dtype
    if kind.is_float():
        column = column.fill_nan(None)
    elif kind == pl.Datetime:
        return column.dt.to_string("%Y-%m-%d %H:%M:%S")
    elif kind == pl.Duration:
        return column.dt.to_string("iso")
    elif kind.is_nested() or kind == pl.Object:
        return pl.Series(column.name, map(value_text, column.to_list()), pl.String)
    return column.cast(pl.String)


def tidy(column: pl.Series) -> pl.Series:
    """Trim cells, make blank ones null, and undo what programs add to numbers and dates."""
    column = column.str.strip_chars()
    column = column.set(column.str.len_bytes() == 0, None)
    for shape, addition in (
        (r"^-?[0-9]+\.0+$", r"\.0+$"),
        (r"^\d{4}-\d\d-\d\d[ T]00:00:00(\.0+)?$", r"[ T].*"),
        (r'^="[^"]*"$', r'^="|"$'),
    ):
        if _all_match(column, shape):
            return column.str.replace_all(addition, "")
    return column


def typed(column: pl.Series) -> pl.Series:
    """Booleans, numbers or dates where every value is one. `007` and `NA` (Namibia) stay text."""
    values = column.drop_nulls().unique()
    values = values.filter(~values.str.to_lowercase().is_in(MISSING_WORDS))
    if _all_match(values, r"(?i)^(true|false)$"):
        truth = {"true": True, "false": False}
        return column.str.to_lowercase().replace_strict(truth, default=None)
    if _all_match(values, _INTEGER):
        return column.cast(pl.Int64, strict=False)
    # Sections 1.1 and 1.10 are not one number.
    if _all_match(values, _DECIMAL) and values.cast(pl.Float64).n_unique() == len(values):
        return column.cast(pl.Float64, strict=False).fill_nan(None)
    if _all_match(values, r"^\d{4}-\d\d-\d\d$"):
        days = column.str.to_date("%Y-%m-%d", strict=False)
        if days.drop_nulls().n_unique() == len(values):
            return days
    return column.str.normalize("NFC").str.replace_all(r"\r\n?", "\n")


def _all_match(column: pl.Series, shape: str) -> bool:
    return (
        column.head(_SAMPLE).str.contains(shape).all()
        and column.null_count() < len(column)
        and column.str.contains(shape).all()
    )
