"""A study's findings in plain words. A difference is claimed only where intervals support it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import polars as pl

from narrative_pipeline.report import shares
from narrative_pipeline.report.gaps import LEAST_GAP, Row, beyond_chance, sure_differences, sure_gap
from narrative_pipeline.report.view import Narrative, StudyView
from narrative_pipeline.report.wording import counted, interval, number, percent, sentence
from narrative_pipeline.store.tables.estimates import MISSING_GROUP, THE_REST

# A share of fewer documents on the subject than this is an anecdote, however exactly it is known.
LEAST_WEIGHT = 3
HOLDS = "This narrative holds "
UNTESTED = " This gap is untested."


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
    is_null: bool = False  # it says that nothing clear was found, and so does not lead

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
    found = (finding for finder in FINDERS for finding in finder(view))
    return sorted(found, key=lambda finding: finding.is_null)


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
        f"Shares are of the {shares.ON_SUBJECT}{_how_many(view)}, "
        "each weighted by how much it says.",
    ]
    if overall["low"] is None:
        notes += ["There are no intervals, so no difference is tested."]
        notes += [sentence(overall["no_interval"])] if overall["no_interval"] else []
    elif interval(overall):
        notes += ["Ranges in brackets are 95% intervals."]
    if overall["corrected"]:
        notes += ["Shares are corrected for the reader’s errors, against trusted answers."]
    return [*notes, *filter(None, [reader_caution(view)])]


def _how_many(view: StudyView) -> str:
    for row in view.table("selection_recall").drop_nulls("missed").collect().to_dicts():
        about = "" if row["documents_read"] == row["documents"] else "about "
        return f" ({about}{number(row['relevant_read'] + row['missed'])})"
    return ""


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


def _sizes(view: StudyView) -> Iterator[Finding]:
    if not view.narratives:
        return
    first, *others = view.narratives
    if not others:
        of_all = {end: first.overall[f"{end}_of_all"] for end in ("share", "low", "high")}
        yield Finding(
            ["The documents on the subject tell one narrative: ", first, "."],
            [HOLDS, _share(first.overall | of_all), " of all documents."],
        )
        return
    second = others[0]
    holds: list[Part] = [HOLDS, _share(first.overall), f" of {shares.ON_SUBJECT}, against "]
    holds += [_share(second.overall), " for ", second, "."]
    if first.overall["low"] is None:
        yield Finding(["The largest estimate is for ", first, "."], holds)
    elif all(sure_gap(first.overall, other.overall, 1) > 0 for other in others):
        yield Finding(["The largest narrative is ", first, "."], holds)
    else:
        close = [first, " holds ", *holds[1:]]
        yield Finding(["No narrative is clearly the largest."], close, is_null=True)


def _groups(view: StudyView) -> Iterator[Finding]:
    for column in view.compare if len(view.narratives) > 1 else ():
        groups = shares.by_group(view, column).filter(
            ~pl.col("group_value").is_in([MISSING_GROUP, THE_REST]),
            pl.col("weight") >= LEAST_WEIGHT,
        )
        cells = {(row["narrative_id"], row["group_value"]): row for row in groups.to_dicts()}
        differences = sure_differences(view, column).filter(
            pl.col("group_value").is_in(shares.group_values(groups)),
            pl.col("versus").is_in([*shares.group_values(groups), THE_REST]),
        )
        if differences.is_empty():
            yield from _stronghold(view, column, groups)
        tested, gap = differences["low"].count() > 0, pl.col("difference").abs()
        if tested:
            wide = differences.filter(pl.col("sure") > 0, gap >= LEAST_GAP)
        else:
            wide = differences.filter(gap >= LEAST_GAP).sort(-gap.round(9), maintain_order=True)
        best = wide.unique("narrative_id", keep="first", maintain_order=True)
        for row in best.head(_most_of_a_kind(view)).to_dicts():
            yield _group_gap(view, row, cells, tested)
        if tested and wide.is_empty():
            yield Finding(
                [f"No clear difference by {column}."],
                ["The gaps between groups are small, or within what chance could give."],
                is_null=True,
            )


def _stronghold(view: StudyView, column: str, groups: pl.DataFrame) -> Iterator[Finding]:
    """Speakers are not tested against each other, so set each against the whole corpus."""

    def lead(row: Row) -> float:
        return sure_gap(row, view.narrative(row["narrative_id"]).overall, groups.height)

    best = max(groups.to_dicts(), key=lead, default=None)
    if best and lead(best) > 0:
        narrative, group = view.narrative(best["narrative_id"]), best["group_value"]
        there = _share(best, column=column, value=group)
        yield Finding(
            [narrative, f" is especially common where {column} is {group}."],
            [
                HOLDS,
                there,
                f" of {shares.ON_SUBJECT} there, against ",
                _share(narrative.overall),
                " overall.",
            ],
        )


def _group_gap(
    view: StudyView, row: Row, cells: Mapping[tuple[int, str], Row], tested: bool
) -> Finding:
    column, narrative = row["group_by"], view.narrative(row["narrative_id"])
    group, other, more = row["group_value"], row["versus"], row["difference"] > 0
    if other != THE_REST and not more:
        group, other, more = other, group, True
    there = _share(cells[narrative.id, group], column=column, value=group)
    evidence: list[Part] = [HOLDS, there, f" of {shares.ON_SUBJECT}"]
    if other == THE_REST:
        gap = number(100 * abs(row["difference"]))
        evidence += [f" there, {gap} points {'more' if more else 'less'} than in the rest."]
    else:
        evidence += [" there, against "]
        evidence += [_share(cells[narrative.id, other], column=column, value=other)]
        evidence += [f" where it is {other}."]
    how = f"{'is' if tested else 'seems'} {'more' if more else 'less'} common"
    claim: list[Part] = [narrative, f" {how} where {column} is {group}."]
    return Finding(claim, evidence if tested else [*evidence, UNTESTED])


def _changes(view: StudyView) -> Iterator[Finding]:
    grains = shares.grains(view) if len(view.narratives) > 1 else []
    if not grains:
        return
    period = grains[0].period
    rows = shares.by_time(view, grains[0]).filter(shares.WEIGHT >= LEAST_WEIGHT)
    tested = rows["low"].count() > 0
    rows = rows.drop_nulls("low" if tested else "share")
    periods = rows["start"].n_unique()
    if periods < 2:
        return
    comparisons = len(view.narratives) * periods * (periods - 1) // 2

    def size(pair: tuple[Row, Row]) -> float:
        return sure_gap(*pair, comparisons) if tested else beyond_chance(*pair)

    swings = (max(_extremes(series), key=size) for series in rows.partition_by("narrative_id"))
    supported = sorted((pair for pair in swings if size(pair) > 0), key=size, reverse=True)
    for peak, trough in supported[: _most_of_a_kind(view)]:
        early, late = sorted([peak, trough], key=lambda row: row["start"])
        first, last = (f"{'the ' * (period == 'decade')}{row['when']}" for row in (early, late))
        rose, fell = ("rose", "fell") if tested else ("seems to rise", "seems to fall")
        verb = rose if late is peak else fell
        before, after = (_share(row, span=row["span"], when=row["when"]) for row in (early, late))
        yield Finding(
            [view.narrative(peak["narrative_id"]), f" {verb} between {first} and {last}."],
            [
                f"Its share of {shares.ON_SUBJECT} went from ",
                before,
                " to ",
                after,
                "." if tested else f".{UNTESTED}",
            ],
        )
    if tested and not supported:
        yield Finding(
            ["No clear change over time."],
            [f"The gaps between {period}s are small, or within what chance could give."],
            is_null=True,
        )


def _extremes(series: pl.DataFrame) -> Iterator[tuple[Row, Row]]:
    """Pairs of periods in which the surest gap lies: between a high floor and a low ceiling."""
    floor, ceiling = (pl.coalesce(end, "share") for end in ("low", "high"))
    highest = series.sort(-floor, "start").head(10).to_dicts()
    return product(highest, series.sort(ceiling, "start").head(10).to_dicts())


FINDERS: list[Callable[[StudyView], Iterator[Finding]]] = [_sizes, _groups, _changes]
