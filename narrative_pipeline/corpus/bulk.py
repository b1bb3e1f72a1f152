"""The columns of a corpus that stay on disk while it is sorted out: texts, and whatever is wide."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl

AT = "_at"  # a row's place in the bulk
LENGTH = "_length"  # of its text, in bytes
_TO = "_to"
HELD_BYTES = 64_000_000  # of text; a corpus with more is put in order by way of scratch files


class Bulk:
    """Parts that each fit in memory. One that lacks a column has nulls there."""

    def __init__(self, parts: Sequence[pl.LazyFrame], scratch: Path, text_bytes: int) -> None:
        self._parts, self._scratch = list(parts), scratch
        self._is_small = text_bytes <= HELD_BYTES
        self._schemas = [part.collect_schema() for part in parts]
        self.schema = {name: kind for schema in self._schemas for name, kind in schema.items()}

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum([part.select(pl.len()).collect().item() for part in self._parts])

    def column(self, name: str | pl.Expr, at: pl.Series) -> pl.Series:
        """For many rows of a narrow column, or of one that is worked out from a wide one."""
        every = (self._read(number, [name]) for number in range(len(self._parts)))
        return pl.concat(every).to_series().gather(at)

    def add(self, columns: pl.DataFrame, places: pl.Series, at: pl.Series) -> None:
        """Give the rows `at` the values that `columns` has at their `places`."""
        wanted = places.clear(int(self._ends[-1])).scatter(at.sort(), places.gather(at.arg_sort()))
        for number, (start, end) in enumerate(pairwise([0, *self._ends])):
            own = self.set_down(columns.select(pl.all().gather(wanted[start:end])))
            self._parts[number] = pl.concat([self._parts[number], own], how="horizontal")
            self._schemas[number].update(columns.schema)
        self.schema |= columns.schema

    def with_parts(self, parts: Sequence[pl.LazyFrame], text_bytes: int) -> "Bulk":
        return Bulk(parts, self._scratch, text_bytes)

    def take(self, name: str, at: pl.Series) -> pl.Series:
        """For a few rows of a wide column."""
        # Values point into all of their part's, until they are copied.
        found = [pl.DataFrame(rows.to_arrow()) for rows in self._placed([name], at)]
        return pl.concat(found).sort(_TO)[name] if found else pl.Series(name, [], self.schema[name])

    def pieces(self, names: list[str], at: pl.Series) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
        """The rows that lie in each part, and their places in `at`."""
        order = at.arg_sort().to_numpy()
        rows = at.to_numpy()[order]
        start, first = 0, 0
        for number, (end, last) in enumerate(
            zip(self._ends, np.searchsorted(rows, self._ends.astype(rows.dtype)), strict=True)
        ):
            if last > first:
                yield self._read(number, names)[rows[first:last] - int(start)], order[first:last]
            start, first = end, last

    def in_order(self, names: list[str], at: pl.Series, sizes: list[int]) -> Iterator[pl.DataFrame]:
        """The rows at these places, in batches of these sizes."""
        ends = np.cumsum(sizes)
        if self._is_small:
            whole = pl.concat(self._placed(names, at)).sort(_TO).drop(_TO)
            yield from (
                whole.slice(end - size, size) for end, size in zip(ends, sizes, strict=True)
            )
            return
        # One pass deals each part's rows out to a file for each batch, and a second reads those.
        name = uuid4().hex
        files = [self._scratch / f"{name}-{number}" for number in range(len(sizes))]
        lengths: list[list[int]] = [[] for _ in sizes]
        for rows in self._placed(names, at):
            batch = pl.Series("_batch", np.searchsorted(ends, rows[_TO], side="right"))
            dealt = rows.hstack([batch]).partition_by("_batch", include_key=False, as_dict=True)
            for (number,), theirs in dealt.items():
                written = theirs.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
                with files[number].open("ab") as file:
                    lengths[number].append(file.write(written.getbuffer()))
        for path, its_lengths in zip(files, lengths, strict=True):
            with path.open("rb") as file:
                rows = pl.concat(pl.read_ipc_stream(file.read(length)) for length in its_lengths)
            path.unlink()
            yield rows.sort(_TO).drop(_TO)

    def set_down(self, rows: pl.DataFrame) -> pl.LazyFrame:
        """Rows to take parts of later, which need not be in memory meanwhile."""
        if self._is_small:
            return rows.lazy()
        path = self._scratch / uuid4().hex
        rows.write_parquet(path, compression="lz4", row_group_size=25_000)
        return pl.scan_parquet(path, glob=False, hive_partitioning=False)

    def _placed(self, names: list[str], at: pl.Series) -> Iterator[pl.DataFrame]:
        return (rows.with_columns(pl.Series(_TO, to)) for rows, to in self.pieces(names, at))

    def _read(self, number: int, columns: Sequence[str | pl.Expr]) -> pl.DataFrame:
        absent = self.schema.keys() - self._schemas[number].keys()
        nulls = {name: pl.lit(None, self.schema[name]) for name in absent}
        return self._parts[number].with_columns(**nulls).select(columns).collect()
