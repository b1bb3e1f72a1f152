"""From a formula and a study's estimands to a table of coefficients, and what to know of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from narrative_pipeline.errors import UserError
from narrative_pipeline.models.regression import NoSolution
from narrative_pipeline.study.effects.fitting import MOST_DUMMIES, Fit, Model, fit
from narrative_pipeline.study.effects.formula import Formula
from narrative_pipeline.study.effects.rows import Rows, covariate_rows, outcome_rows
from narrative_pipeline.study.effects.terms import Outcome, label_of, outcomes_of
from narrative_pipeline.study.effects.uncertainty import intervals
from narrative_pipeline.study.effects.variables import (
    Categories,
    Measured,
    Names,
    Source,
    categories,
    place_of,
)
from narrative_pipeline.study.estimates.domains import speakers_of

COLLINEAR = "It does not vary, or follows from the terms before it and the fixed effects"
SEPARATED = (
    "The terms tell the outcome perfectly, or nearly, so its log odds are infinite: the linear "
    "regression has no such limit"
)
TOO_FEW = "Too few documents were read for so many terms"
MOST_NAMED = 5
SCHEMA = {
    **dict.fromkeys(["outcome", "term"], pl.String),
    **dict.fromkeys(["estimate", "low", "high", "std_error", "p_value"], pl.Float64),
    **dict.fromkeys(["documents", "documents_read", "speakers"], pl.Int64),
    "no_interval": pl.String,
}


@dataclass(frozen=True)
class Options:
    logistic: bool = False
    speaker: str | None = None
    addressing: bool = False  # an answer's share is of the documents that address its question
    where: Mapping[str, Any] = field(default_factory=dict)  # a column's value, or a list
    reliance: float | None = None  # see Model


def regress(
    formula: Formula, names: Names, sources: np.ndarray, options: Options
) -> tuple[pl.DataFrame, list[str]]:
    """A row for each outcome and term, and notes. `sources` gives each document's original."""
    notes = names.notes
    terms, fixed = _right_side(formula, names)
    right = [*(source for term in terms for source in term), *fixed]
    covariates = list({one.label: one for one in right if isinstance(one, Measured)}.values())
    speakers = np.asarray(sources, np.int64)
    if options.speaker:
        speakers = speakers_of(names.column(options.speaker).to_frame(), options.speaker, speakers)
    model = Model(
        terms, fixed, speakers, sources, options.logistic, bool(covariates), options.reliance
    )
    tables, faults = [], []
    for factor in formula.outcomes:
        source = names.source(factor)
        if any(source.label == other.label for other in right):
            raise UserError(f"{factor.name} cannot be on both sides of the ~")
        measured = [source, *covariates] if isinstance(source, Measured) else covariates
        among = [one for one in measured if one.is_narratives]
        if options.addressing and isinstance(source, Measured) and not source.is_narratives:
            among.append(source)
        rows = _rows(measured, bool(covariates), sources)
        rows = rows.where(
            _covered([source, *right], measured, names, sources, options)[rows.documents]
        )
        for outcome in outcomes_of(source, among):
            if options.logistic and not outcome.is_share:
                raise UserError(f"{outcome.label} is not between 0 and 1, so it has no log odds")
            try:
                found = fit(model, outcome, rows)
            except NoSolution:
                faults.append(SEPARATED if options.logistic else TOO_FEW)
                tables.append(pl.DataFrame({"outcome": outcome.label, "no_interval": faults[-1]}))
            else:
                tables.append(_table(model, found, measured, names.stands_for))
                notes += _notes(model, found)
    if len(faults) == len(tables):
        raise UserError(faults[0])
    table = pl.concat([pl.DataFrame(schema=SCHEMA), *tables], how="diagonal_relaxed")
    return table, list(dict.fromkeys(notes))


def _right_side(formula: Formula, names: Names) -> tuple[list[list[Source]], list[Categories]]:
    fixed = []
    for term in formula.fixed:
        parts = [names.source(factor, as_categories=True) for factor in term]
        if any(isinstance(part, Measured) for part in parts):
            raise UserError("Only metadata can be a fixed effect: put the rest before the |")
        fixed.append(_crossed([part for part in parts if not isinstance(part, Measured)]))
    sources = {one: names.source(one) for term in formula.terms for one in term}
    terms = []
    for term in formula.terms:
        first = sources[term[0]] if len(term) == 1 else None
        if isinstance(first, Categories) and len(first.names) > MOST_DUMMIES:
            fixed.append(first)
            names.notes.append(
                f"{first.label} has {len(first.names):,} values, so it is held constant as a "
                "fixed effect, and has no coefficients."
            )
        else:
            terms.append([sources[factor] for factor in term])
    if fixed and not any(terms):
        held = " and ".join(one.label for one in fixed)
        raise UserError(
            f"{held} is only held constant, being after the | or of over {MOST_DUMMIES} values: "
            "add a term to estimate, or name it under compare: for each value’s shares"
        )
    return terms, fixed


def _crossed(parts: Sequence[Source]) -> Categories:
    if len(parts) == 1 and isinstance(parts[0], Categories):
        return parts[0]
    texts = [
        pl.Series([*part.names, None])[np.where(part.is_known, part.values, len(part.names))]
        if isinstance(part, Categories)
        else pl.Series(getattr(part, "values", None), nan_to_null=True)
        for part in parts
    ]
    name = ":".join(part.label for part in parts)
    return categories(pl.select(pl.concat_str(texts, separator=", ").alias(name))[:, 0])


def _rows(measured: Sequence[Measured], as_covariates: bool, sources: np.ndarray) -> Rows:
    if measured and not as_covariates:
        return outcome_rows(measured[0].label, measured[0].estimand.variable, sources)
    return covariate_rows({one.label: one.estimand.variable for one in measured}, sources)


def _covered(
    used: Sequence[Source],
    measured: Sequence[Measured],
    names: Names,
    sources: np.ndarray,
    options: Options,
) -> np.ndarray:
    """The documents that the regression speaks for."""
    covered = np.ones(len(sources), bool)
    for column, wanted in options.where.items():
        wanted = wanted if isinstance(wanted, list | tuple | set | range) else [wanted]
        found = categories(names.column(column))
        places = [place_of(str(value), found.names, f"value of {column}") for value in wanted]
        covered &= np.isin(found.values, places)
    gaps = {
        f"for having no {one.label.partition('[')[0]}": ~one.is_known
        for one in used
        if not isinstance(one, Measured)
    }
    for variable in (one.estimand.variable for one in measured):
        gaps["for having had no chance of being read"] = variable.stages[-1].inclusion[sources] == 0
        if failed := np.isin(sources[covered], variable.failed).sum():
            names.notes.append(
                f"The reader failed on {failed:,} of the documents. They are left out, with the "
                "unread ones that they stand for."
            )
    for why, is_gap in gaps.items():
        if count := round(names.stands_for[covered & is_gap].sum()):
            names.notes.append(f"{count:,} of the documents {_are(count)} left out {why}.")
        covered &= ~is_gap
    if not covered.any():
        raise UserError("No document has all that the formula and --where ask for")
    return covered


def _table(
    model: Model, found: Fit, measured: Sequence[Measured], stands_for: np.ndarray
) -> pl.DataFrame:
    rows = found.rows
    sizes = found.outcome.sums(rows.documents, rows.best_guess)[1]
    fitted = intervals(model, found, measured).with_columns(
        term=pl.Series(map(label_of, found.columns), dtype=pl.String)
    )
    lost = pl.Series("term", map(label_of, found.collinear), pl.String).to_frame()
    both = pl.concat([fitted, lost.with_columns(no_interval=pl.lit(COLLINEAR))], how="diagonal")
    used = rows.documents if found.reliance.any() else rows.documents[sizes > 0]
    return both.with_columns(
        outcome=pl.lit(found.outcome.label),
        documents=round(stands_for[np.unique(rows.documents)].sum()),
        documents_read=_distinct(rows.documents[rows.is_read]),
        speakers=_distinct(model.clusters[used]),
    )


def _notes(model: Model, found: Fit) -> Iterator[str]:
    outcome: Outcome = found.outcome
    if found.references:
        yield f"Compared with: {', '.join(piece.label for piece in found.references)}."
    for source in {id(one): one for term in model.terms for one in term}.values():
        if isinstance(source, Categories) and _distinct(source.values[found.rows.documents]) < 2:
            yield f"{source.label} has only one value in these documents, so it has no coefficient."
    for source, places, why in found.left_out:
        values = ", ".join(source.names[place] for place in places[:MOST_NAMED])
        more = f" or {len(places) - MOST_NAMED:,} others" if len(places) > MOST_NAMED else ""
        whose = f" of {outcome.label}" if model.is_logistic else ""
        yield f"Left out{whose}, as {why}: the documents whose {source.label} is {values}{more}."
    if found.absorbed and model.measures_covariates and found.rows.corrections:
        yield "With these fixed effects, only the read documents are used."


def _distinct(numbers: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(numbers)))


def _are(count: int) -> str:
    return "is" if count == 1 else "are"
