"""A study's findings in plain words. A difference is claimed only where intervals support it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import permutations
from math import hypot
from statistics import NormalDist
from typing import Any

import polars as pl

from narrative_pipeline.report import shares
from narrative_pipeline.report.view import Narrative, StudyView
from narrative_pipeline.report.wording import counted, interval, number, percent, sentence
from narrative_pipeline.store.tables.estimates import MISSING_GROUP, THE_REST

Row = Mapping[str, Any]
# A share of fewer documents on the subject than this is an anecdote, however exactly it is known.
LEAST_WEIGHT = 3
LEAST_GAP = 0.05


@dataclass(frozen=True)
class Link:
    text: str
    show: dict[str, Any]  # the filters of the list of documents
    aside: str = ""


Part = str | Link | Narrative


@dataclass(frozen=True)
class Finding:
    claim: list[Part]
    evidence: list[Part] = field(default_factory=list)

    def __str__(self) -> str:
        return " ".join(
            "".join(map(_plain, parts)) for parts in (self.claim, self.evidence)
        ).strip()


def _plain(part: Part) -> str:
    if isinstance(part, Narrative):
        return f"“{part.name}”"
    return part.text + part.aside if isinstance(part, Link) else part


def findings(view: StudyView) -> list[str]:
    """The findings and what they rest on, as sentences."""
    return [*map(str, find(view)), *basis(view)]


def find(view: StudyView) -> list[Finding]:
    return [finding for finder in FINDERS for finding in finder(view)]


def basis(view: StudyView) -> list[str]:
    """How much was read and what the shares mean, with any reason for caution."""
    if not view.narratives:
        return []
    overall = view.narratives[0].overall
    read, documents = overall["documents_read"], overall["documents"]
    notes = [
        f"All {counted(documents, 'document')} were read."
        if read == documents
        else f"{number(read)} of the {counted(documents, 'document')} were read; "
        "the answers of the rest are predicted.",
        f"Shares are of {shares.ON_SUBJECT}, each counted by how far it addresses it.",
    ]
    if overall["low"] is None:
        notes += ["There are no intervals, so no difference is tested."]
        notes += [sentence(overall["no_interval"])] if overall["no_interval"] else []
    elif interval(overall):
        notes += ["Ranges in brackets are 95% intervals."]
    if overall["corrected"]:
        notes += ["Shares are corrected for the reader's errors, against trusted answers."]
    return [*notes, *filter(None, [reader_caution(view)])]


def reader_caution(view: StudyView) -> str | None:
    if "local" not in view.readers:
        return None
    from narrative_pipeline.study.local_agreement import AGREEMENT_NOTE

    return AGREEMENT_NOTE


def _share(row: Row, **show: Any) -> Link:
    aside = interval(row) and f" ({interval(row)})"
    return Link(percent(row["share"]), {"narrative": row["narrative_id"], **show}, aside)


def _most_of_a_kind(view: StudyView) -> int:
    """Shares sum to 1, so with two narratives the second finding would mirror the first."""
    return min(2, len(view.narratives) - 1)


def _widening(comparisons: int) -> float:
    """How much wider 95% intervals must be for the best of many gaps to count (Bonferroni)."""
    quantile = NormalDist().inv_cdf
    return quantile(1 - 0.025 / max(comparisons, 1)) / quantile(0.975)


def sure_gap(higher: Row, lower: Row, comparisons: int) -> float:
    """The least by which one share exceeds another; 0 or less if it may not, or is untested."""
    if higher["low"] is None or lower["high"] is None:
        return 0
    doubt = hypot(higher["share"] - higher["low"], lower["high"] - lower["share"])
    gap = higher["share"] - lower["share"]
    return min(gap - doubt * _widening(comparisons), higher["low"] - lower["high"])


def sure_differences(view: StudyView, column: str) -> pl.DataFrame:
    """Differences between groups, with `sure`: the least size that the interval allows."""
    rows = view.table("differences").filter(pl.col("question_id").is_null(), group_by=column)
    found = rows.collect()
    size = pl.col("difference").abs()
    near_end = pl.when(pl.col("difference") > 0).then("low").otherwise(-pl.col("high"))
    sure = size - (size - near_end) * _widening(found["low"].count())
    return found.with_columns(sure=sure).sort(
        -pl.col("sure").round(9),
        -pl.col("difference"),
        "narrative_id",
        "group_value",
        nulls_last=True,
    )


def _sizes(view: StudyView) -> Iterator[Finding]:
    if not view.narratives:
        return
    first, *others = view.narratives
    if not others:
        yield Finding(["The documents on the subject tell one narrative: ", first, "."])
        return
    second = others[0]
    holds = ["It holds ", _share(first.overall), f" of {shares.ON_SUBJECT}, against "]
    holds += [_share(second.overall), " for ", second, "."]
    if first.overall["low"] is None:
        yield Finding(["The largest estimate is for ", first, "."], holds)
    elif all(sure_gap(first.overall, other.overall, 1) > 0 for other in others):
        yield Finding(["The largest narrative is ", first, "."], holds)
    else:
        close = [first, " holds ", *holds[1:]]
        yield Finding(["No narrative is clearly the largest."], close)


def _groups(view: StudyView) -> Iterator[Finding]:
    for column in view.compare if len(view.narratives) > 1 else ():
        groups = shares.by_group(view, column).filter(
            pl.col("group_value") != MISSING_GROUP, pl.col("weight") >= LEAST_WEIGHT
        )
        cells = {(row["narrative_id"], row["group_value"]): row for row in groups.to_dicts()}
        differences = sure_differences(view, column).filter(
            pl.col("group_value").is_in(shares.group_values(groups)),
            pl.col("versus").is_in([*shares.group_values(groups), THE_REST]),
        )
        supported = differences.filter(pl.col("sure") > 0, pl.col("difference").abs() >= LEAST_GAP)
        best = supported.unique("narrative_id", keep="first", maintain_order=True)
        for row in best.head(_most_of_a_kind(view)).to_dicts():
            yield _group_gap(view, row, cells, tested=True)
        if differences["low"].count() and supported.is_empty():
            yield Finding(
                [f"No clear difference by {column}."],
                ["The gaps between groups are small, or within what chance could give."],
            )
        elif not differences["low"].count() and differences["difference"].count():
            widest = differences.drop_nulls("difference").sort(pl.col("difference").abs())
            yield _group_gap(view, widest.row(-1, named=True), cells, tested=False)


def _group_gap(
    view: StudyView, row: Row, cells: Mapping[tuple[int, str], Row], tested: bool
) -> Finding:
    column, narrative = row["group_by"], view.narrative(row["narrative_id"])
    group, other, more = row["group_value"], row["versus"], row["difference"] > 0
    if other != THE_REST and not more:
        group, other, more = other, group, True
    evidence: list[Part] = ["It holds "]
    evidence += [_share(cells[narrative.id, group], column=column, value=group)]
    if other == THE_REST:
        gap = number(100 * abs(row["difference"]))
        evidence += [f" there, {gap} points {'more' if more else 'less'} than in the rest."]
    else:
        evidence += [" there, against "]
        evidence += [_share(cells[narrative.id, other], column=column, value=other)]
        evidence += [f" where it is {other}."]
    where = f" where {column} is {group}"
    if not tested:
        claim = [f"The widest estimated gap by {column}, untested, is for ", narrative, f"{where}."]
        return Finding(claim, evidence)
    return Finding([narrative, f" is {'more' if more else 'less'} common{where}."], evidence)


def _changes(view: StudyView) -> Iterator[Finding]:
    grains = shares.grains(view) if len(view.narratives) > 1 else []
    if not grains:
        return
    period = grains[0].period
    rows = shares.by_time(view, grains[0]).filter(shares.WEIGHT >= LEAST_WEIGHT).drop_nulls("low")
    periods = rows["start"].n_unique()
    if periods < 2:
        return
    comparisons = len(view.narratives) * periods * (periods - 1) // 2
    changes = []
    for narrative in view.narratives:
        series = rows.filter(narrative_id=narrative.id)
        # The surest gap lies between a high floor and a low ceiling.
        ends = pl.concat(
            [series.top_k(5, by=["low", "start"]), series.bottom_k(5, by=["high", "start"])]
        )
        pairs = permutations(ends.sort("start").to_dicts(), 2)
        peak, trough = max(pairs, key=lambda pair: sure_gap(*pair, comparisons), default=({}, {}))
        if peak and peak["share"] - trough["share"] >= LEAST_GAP:
            changes.append((sure_gap(peak, trough, comparisons), narrative, peak, trough))
    supported = sorted((c for c in changes if c[0] > 0), key=lambda change: -change[0])
    for _, narrative, peak, trough in supported[: _most_of_a_kind(view)]:
        early, late = sorted([peak, trough], key=lambda row: row["start"])
        first, last = (f"{'the ' * (period == 'decade')}{row['when']}" for row in (early, late))
        yield Finding(
            [narrative, f" {'rose' if late is peak else 'fell'} between {first} and {last}."],
            [
                *("Its share went from ", _share(early, span=early["span"], when=early["when"])),
                *(" to ", _share(late, span=late["span"], when=late["when"]), "."),
            ],
        )
    if not supported:
        yield Finding(
            ["No clear change over time."],
            [f"The gaps between {period}s are small, or within what chance could give."],
        )


FINDERS: list[Callable[[StudyView], Iterator[Finding]]] = [_sizes, _groups, _changes]
