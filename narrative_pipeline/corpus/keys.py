"""Matching rows by keys that were typed by hand, or have passed through a spreadsheet."""

import polars as pl

_EXTENSION = r"(?i)\.(txt|text|md|markdown|x?html?|docx|pdf)$"


def match_keys(wanted: pl.DataFrame, offered: pl.DataFrame) -> pl.Series:
    """For each row of `wanted`, the place of the first row of `offered` with its key, or null.

    Columns pair up by position. A key without an exact match may match one that differs in case,
    spacing or leading zeros, provided that this could not confuse two keys on either side.
    """
    names = [f"key_{place}" for place in range(wanted.width)]
    left, right = (
        pl.DataFrame(dict(zip(names, side.cast(pl.String), strict=True)))
        for side in (wanted, offered)
    )
    right = right.with_row_index("place").drop_nulls()
    named = right.filter(pl.col(names[0]).is_in(left[names[0]].implode())).unique(
        names, keep="first"
    )
    exact = left.join(named, on=names, how="left", maintain_order="left")["place"]
    if not exact.has_nulls():
        return exact
    right = right.unique(names, keep="first")
    loose = pl.struct(_loosely(pl.col(names))).alias("loose")
    spellings = left.unique().drop_nulls().with_columns(loose)
    pairs = spellings.unique("loose", keep="none").join(
        right.select(loose, "place").unique("loose", keep="none"), on="loose"
    )
    return exact.fill_null(left.join(pairs, on=names, how="left", maintain_order="left")["place"])


def _loosely(key: pl.Expr) -> pl.Expr:
    plain = key.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    return plain.str.strip_chars(" '\0").str.replace(r"^0*([0-9]+)(\.0+)?$", "${1}")


def match_ids(ids: pl.Series, offered: pl.Series) -> pl.Series:
    """As match_keys. A document that came from a file may also be given by the file's name."""
    places = match_keys(ids.to_frame(), offered.to_frame())
    if not places.has_nulls():
        return places
    bare = offered.str.replace_all("\\", "/", literal=True).str.replace(_EXTENSION, "")
    if not bare.equals(offered):
        places = places.fill_null(match_keys(ids.to_frame(), bare.to_frame()))
    names = ids.str.replace(r"^[^:]*/", "")
    if not names.equals(ids):
        distinct = names.set(names.is_duplicated(), None)
        places = places.fill_null(match_keys(distinct.to_frame(), bare.to_frame()))
    return places
