"""Regressions on a finished study. Nothing is read, and nothing is stored."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape

import polars as pl

from narrative_pipeline.corpus.settings import column_name
from narrative_pipeline.engine.graph import Graph
from narrative_pipeline.methods.narratives.context import NarrativeContext
from narrative_pipeline.methods.narratives.tables import NARRATIVES
from narrative_pipeline.models.narratives import NarrativeModel
from narrative_pipeline.models.narratives.tree import ReadShares
from narrative_pipeline.report.step import as_set, finished
from narrative_pipeline.store.tables.corpus import DOCUMENTS
from narrative_pipeline.study.effects.formula import Formula, parse
from narrative_pipeline.study.effects.regression import Options, regress
from narrative_pipeline.study.effects.variables import Names
from narrative_pipeline.study.estimates.estimands import Estimand
from narrative_pipeline.study.estimates.thinning import Thinning
from narrative_pipeline.study.estimates.variables import (
    Samples,
    answer_estimands,
    narrative_estimand,
)
from narrative_pipeline.study.extrapolation import Prediction


@dataclass(frozen=True)
class Effects:
    table: pl.DataFrame  # a row for each outcome and term
    notes: list[str]  # how to read it, and what was left out

    def _repr_html_(self) -> str:
        with pl.Config(tbl_rows=-1, fmt_str_lengths=200):
            return self.table._repr_html_() + f"<p>{escape(' '.join(self.notes))}</p>"


def effects(graph: Graph, study: str | None, formula: str, options: Options) -> Effects:
    parsed = parse(formula)
    context = as_set(finished(graph, graph.only_study(study, "narratives"), NarrativeContext))
    samples = context.load("estimates", "samples", Samples)
    documents, model = (
        context.scan(DOCUMENTS),
        context.load("narrative_model", "model", NarrativeModel),
    )
    few = _thinning(context, parsed, samples, documents)
    prediction = few.prediction(context.by_document("icl_predictions", "prediction", Prediction))
    basis = few.samples(samples)
    told = few.told(context.load("icl_predictions", "read", ReadShares))
    narratives = narrative_estimand(prediction, model, *basis, told)
    answers = answer_estimands(prediction.answers, context.questions, *basis)
    names = Names(documents, narratives, answers, few.rows)
    speaker = options.speaker or context.result("estimates").facts.get("speaker")
    options = replace(options, speaker=speaker)
    table, notes = regress(parsed, names, few.sources, options)
    if few.rows is not None:
        notes.append(f"A weighted sample of {len(few.rows):,} documents stands for the corpus.")
    named = context.table(NARRATIVES).select("narrative_id", narrative="name")
    concerned = pl.concat_str("outcome", "term", separator=":", ignore_nulls=True)
    table = table.with_columns(
        narrative_id=concerned.str.extract(r"(?:^|:)narrative_(\d+)(?::|$)").cast(pl.Int32)
    ).join(named, "narrative_id", "left", maintain_order="left")
    used = {
        id_: name
        for id_, name in named.rows()
        if id_ in table["narrative_id"] or any(f"narrative_{id_}" in note for note in notes)
    }
    return Effects(table, [*_meaning(used, options), *notes, *_doubts(names.used, options)])


def _thinning(
    context: NarrativeContext, formula: Formula, samples: Samples, documents: pl.LazyFrame
) -> Thinning:
    """Beside the error of the reading, that of a large sample of the unread is nothing.

    A regression on metadata alone has no such error, and fixed effects need their groups whole.
    """
    named = dict.fromkeys(column_name(one.name) for one in [*formula.outcomes, *formula.factors])
    columns = [name for name in named if name in documents.collect_schema() and name != "text"]
    if len(columns) == len(named) or formula.fixed:
        return Thinning(context.originals, [samples.read], keeps_all=True)
    groups = documents.select(columns).collect()
    return Thinning(context.originals, [samples.read, samples.trusted], groups)


def _meaning(narratives: Mapping[int, str], options: Options) -> Iterator[str]:
    if options.logistic:
        yield "Estimates are in log odds."
    else:
        yield "Estimates are in the outcome’s units: for a share, 0.1 is ten percentage points."
    yield from (f"narrative_{id_} is “{name}”." for id_, name in narratives.items())
    if narratives:
        yield "A document counts by how much it says on the subject."


def _doubts(used: Sequence[Estimand], options: Options) -> Iterator[str]:
    if options.speaker:
        yield f"The 95% intervals are clustered by {options.speaker}."
    else:
        yield "The 95% intervals take each document to be by another speaker: see --speaker."
    if any(one.misreading for one in used):
        yield "They allow for errors like those that the reader makes on other subjects."
    elif used and all(one.variable.is_corrected for one in used):
        yield "The estimates are corrected for the reader’s errors by the validated documents."
    elif used:
        yield "The reader’s answers are taken as right: validation: would correct for its errors."
