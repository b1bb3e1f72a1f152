"""Differences between groups, and between each year and the one before.

Shares describe this corpus, but a difference is read as a claim about those who wrote it. So its
interval treats the speakers as the sample: it holds both their variety and the error of reading
only some documents, and a speaker heard ten times counts once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import stdtrit

from narrative_pipeline.models.intervals import Interval, shares
from narrative_pipeline.models.survey import Outcome, Totals
from narrative_pipeline.store.tables.estimates import MISSING_GROUP, THE_REST
from narrative_pipeline.study.estimates.cells import group_values, membership, number
from narrative_pipeline.study.estimates.shares import why_no_interval

FEWEST_SPEAKERS = 5
FEW_SPEAKERS = f"One side has fewer than {FEWEST_SPEAKERS} speakers"
SILENT_SIDE = "On one side, no document addresses the subject"


@dataclass(frozen=True)
class Contrasts:
    """One column's groups, split into voices: what one speaker says within one group."""

    labels: pl.DataFrame  # a row for each contrast
    groups: np.ndarray  # the group that each contrast is about
    is_yearly: bool  # set against the group before; otherwise against all the others
    members: sparse.csr_array  # (documents, groups)
    voices: sparse.csr_array  # (voices, documents)
    voice_group: np.ndarray
    voice_speaker: np.ndarray
    earlier: np.ndarray  # the same speaker's voice in the group before, or -1

    def by_group(self, values: np.ndarray) -> np.ndarray:
        return _sums(self.voice_group, values, self.members.shape[1])

    def versus(self, by_group: np.ndarray) -> np.ndarray:
        return np.roll(by_group, 1, axis=0) if self.is_yearly else by_group.sum(axis=0) - by_group


def plan_contrasts(
    documents: pl.DataFrame, compare: Sequence[str], speaker: str | None, sources: np.ndarray
) -> list[Contrasts]:
    speakers = sources
    if speaker:
        names, places = number(documents.select(speaker))
        speakers = np.where(places >= 0, places, len(names) + sources)
    planned = []
    for column in dict.fromkeys(["year", *compare]):
        is_yearly = column == "year"
        values = documents["year"] if is_yearly else group_values(documents, column)
        named = values if is_yearly else values.replace(MISSING_GROUP, None)
        groups, places = number(named.to_frame())
        if len(groups) < 2 or column == speaker:
            continue
        text = groups[:, 0].cast(pl.String)
        labels = pl.DataFrame({"group_value": text}).with_columns(
            group_by=pl.lit(column),
            versus=text.shift() if is_yearly or len(text) == 2 else pl.lit(THE_REST),
        )
        kept = np.flatnonzero(labels["versus"].is_not_null())
        inside = places >= 0
        keys, voice = np.unique(
            speakers[inside].astype(np.int64) * len(groups) + places[inside], return_inverse=True
        )
        entries = np.ones(len(voice)), (voice, sources[inside])
        follows = (np.diff(keys, prepend=-2) == 1) & (keys % len(groups) > 0)
        planned.append(
            Contrasts(
                labels[kept],
                kept,
                is_yearly,
                membership(places, sources, len(groups)),
                sparse.csr_array(entries, shape=(len(keys), len(documents))),
                keys % len(groups),
                np.unique(keys // len(groups), return_inverse=True)[1],
                np.where(follows, np.arange(len(keys)) - 1, -1),
            )
        )
    return planned


def differences(
    outcome: Outcome, names: pl.DataFrame, planned: Sequence[Contrasts], of_speaking: bool
) -> list[pl.DataFrame]:
    """Rows for the outcome's columns, which `names` describes; silence is not one of_speaking."""
    values = outcome.values() if planned else outcome.predicted
    return [_differences(outcome, values, names, one, of_speaking) for one in planned]


def _differences(
    outcome: Outcome, values: np.ndarray, names: pl.DataFrame, plan: Contrasts, of_speaking: bool
) -> pl.DataFrame:
    totals = outcome.totals(plan.members)
    sides = totals, Totals(*map(plan.versus, totals))
    first, second = (shares(side)[of_speaking] for side in sides)
    speakers, other_speakers, together = _speaker_counts(plan)
    fewest = np.minimum(speakers, other_speakers)
    with np.errstate(divide="ignore", invalid="ignore"):
        tops = plan.voices @ values[:, int(of_speaking) :]
        variance = _speaker_variance(plan, tops, first.value, second.value, sides, of_speaking)
        freedom = np.maximum(fewest - 1, 1)[:, None]
        margin = stdtrit(freedom, 0.975) * np.sqrt(variance * (freedom + 1) / freedom)
    # Where answers are rare, the error of reading alone is the safer guide (Newcombe's rule).
    down = np.hypot(first.value - first.low, second.high - second.value)
    up = np.hypot(first.high - first.value, second.value - second.low)
    gap = first.value - second.value
    interval = Interval(gap, gap - np.maximum(margin, down), gap + np.maximum(margin, up))
    reason = pl.coalesce(
        *(why_no_interval(side, outcome.is_corrected) for side in sides),
        pl.when(pl.Series(np.isnan(gap[:, 0]))).then(pl.lit(SILENT_SIDE)),
        pl.when(pl.Series(fewest < FEWEST_SPEAKERS)).then(pl.lit(FEW_SPEAKERS)),
    )
    basis = pl.select(no_interval=reason, speakers=pl.Series(together))[plan.groups]
    figures = {
        name: pl.Series(part[plan.groups].clip(-1, 1).ravel(), nan_to_null=True)
        for name, part in zip(("difference", "low", "high"), interval, strict=True)
    }
    rows = plan.labels.hstack(basis).join(names, how="cross", maintain_order="left_right")
    return rows.with_columns(**figures).with_columns(
        pl.when(pl.col("no_interval").is_null()).then(pl.col("low", "high"))
    )


def _speaker_variance(
    plan: Contrasts,
    tops: np.ndarray,
    share: np.ndarray,
    other_share: np.ndarray,
    sides: tuple[Totals, Totals],
    of_speaking: bool,
) -> np.ndarray:
    """The sum, over speakers, of each one's squared pull on the difference."""
    bottoms, group = tops.sum(axis=1, keepdims=True), plan.voice_group
    size, other_size = (
        side.size * (1 - of_speaking * shares(side)[0].value[:, :1]) for side in sides
    )
    pull = (tops - share[group] * bottoms) / size[group]
    own = plan.by_group(pull**2)
    if plan.is_yearly:
        other = plan.versus(own)
        other_pull = np.where(plan.earlier[:, None] >= 0, pull[plan.earlier], 0)
    else:
        # The rest is a speaker's whole say, less their voice in the group itself.
        all_tops = _sums(plan.voice_speaker, tops, plan.voice_speaker.max() + 1)
        all_bottoms = all_tops.sum(axis=1, keepdims=True)
        whole = (all_tops**2).sum(axis=0) - 2 * other_share * (all_tops * all_bottoms).sum(axis=0)
        whole += other_share**2 * (all_bottoms**2).sum()
        theirs = all_tops[plan.voice_speaker] - other_share[group] * all_bottoms[plan.voice_speaker]
        outside = theirs - (tops - other_share[group] * bottoms)
        other = (whole + plan.by_group(outside**2 - theirs**2)) / other_size**2
        other_pull = outside / other_size[group]
    # One imagined dissenting document a side keeps unanimous groups from looking certain.
    dissent = 1 / (size + 2) ** 2 + 1 / (other_size + 2) ** 2
    return (own + other - 2 * plan.by_group(pull * other_pull)).clip(0) + dissent


def _speaker_counts(plan: Contrasts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Speakers in each group, in what it is set against, and in the two together."""

    def count(voices: np.ndarray) -> np.ndarray:
        return np.bincount(plan.voice_group[voices], minlength=plan.members.shape[1])

    own = count(np.arange(len(plan.voice_group)))
    if plan.is_yearly:
        return own, plan.versus(own), own + plan.versus(own) - count(plan.earlier >= 0)
    voices = np.bincount(plan.voice_speaker)
    only_here = count(voices[plan.voice_speaker] == 1)
    return own, len(voices) - only_here, np.full(len(own), len(voices))


def _sums(places: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(places, column, count) for column in values.T])
