"""Whether the intervals support a gap between two shares, when it is the best of many."""

from collections.abc import Mapping
from math import hypot, sqrt
from statistics import NormalDist
from typing import Any

import polars as pl

from narrative_pipeline.report.view import StudyView
from narrative_pipeline.study.questions import NOT_ADDRESSED

Row = Mapping[str, Any]
LEAST_GAP = 0.05
Z = NormalDist().inv_cdf(0.975)


def _widening(comparisons: int) -> float:
    """How much wider 95% intervals must be for the best of many gaps to count (Bonferroni)."""
    return NormalDist().inv_cdf(1 - 0.025 / max(comparisons, 1)) / Z


def sure_gap(higher: Row, lower: Row, comparisons: int) -> float:
    """The least by which one share exceeds another; 0 or less if it may not, or is untested."""
    if higher["low"] is None or lower["high"] is None:
        return 0
    doubt = hypot(higher["share"] - higher["low"], lower["high"] - lower["share"])
    gap = higher["share"] - lower["share"]
    apart = higher["low"] - lower["high"]
    return min(gap - doubt * _widening(comparisons), apart, beyond_chance(higher, lower))


def beyond_chance(higher: Row, lower: Row) -> float:
    """A fully read share is known exactly, yet a gap between a few documents says little."""
    return (
        higher["share"] - lower["share"] - max(Z * hypot(_noise(higher), _noise(lower)), LEAST_GAP)
    )


def _noise(row: Row) -> float:
    """The standard error that a share would have, were its documents a random draw."""
    size = row["documents"] * row["salience"]
    share = (min(max(row["share"], 0), 1) * size + 1) / (size + 2)
    return sqrt(share * (1 - share) / (size + 2))


def sure_differences(view: StudyView, column: str, keys: list[str]) -> pl.DataFrame:
    """Differences between groups, with `sure`: the least size that the interval allows.

    `keys` are the columns that name a narrative, or an answer.
    """
    rows = view.table("differences").filter(group_by=column).drop_nulls(keys)
    found = rows.filter(pl.col("answer").ne_missing(NOT_ADDRESSED)).collect()
    size = pl.col("difference").abs()
    near_end = pl.when(pl.col("difference") > 0).then("low").otherwise(-pl.col("high"))
    sure = size - (size - near_end) * _widening(found["low"].count())
    return found.with_columns(sure=sure).sort(
        -pl.col("sure").round(9),
        -pl.col("difference"),
        *keys,
        "group_value",
        nulls_last=True,
    )
