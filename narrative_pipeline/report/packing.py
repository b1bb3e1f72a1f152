"""Data for the page's scripts, small and inert: static/page.js unpacks it."""

import base64
import gzip
import json
from typing import Any

import polars as pl


def pack(value: Any) -> str:
    """Compressed JSON in base 64, in which no text can close a tag."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


def columns(frame: pl.DataFrame) -> dict[str, list[Any]]:
    """A frame by column, which compresses far better than by row."""
    rounded = pl.selectors.float().cast(pl.Float64).fill_nan(None).round(4)
    return frame.with_columns(rounded).to_dict(as_series=False)
