"""What the names in a formula stand for: metadata, or something that the study measures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from narrative_pipeline.corpus.settings import column_name
from narrative_pipeline.errors import UserError, choose
from narrative_pipeline.study.effects.formula import Factor
from narrative_pipeline.study.effects.rows import Values
from narrative_pipeline.study.estimates.domains import number
from narrative_pipeline.study.estimates.estimands import Estimand

NARRATIVES = "narratives"
DAYS_A_YEAR = 365.25


@dataclass(frozen=True)
class Numbers:
    """A number for each document; NaN where it has none."""

    label: str
    values: np.ndarray

    @property
    def is_known(self) -> np.ndarray:
        return np.isfinite(self.values)


@dataclass(frozen=True)
class Categories:
    """A category's number for each document; -1 where it has none."""

    label: str
    values: np.ndarray
    names: list[str]
    reference: int = 0

    @property
    def is_known(self) -> np.ndarray:
        return self.values >= 0


@dataclass(frozen=True)
class Measured:
    """The narratives, or a question; or only some of their columns."""

    label: str
    estimand: Estimand
    labels: Mapping[int, str]  # by column
    reference: int | None  # the column that the others are set against, if all are meant

    @property
    def is_narratives(self) -> bool:
        return self.estimand.of_speaking

    def shares(self, values: Values, column: int) -> np.ndarray:
        """What a column is as a covariate."""
        own = values[self.label]
        if not self.is_narratives:
            return own[:, column]
        salience = self.speaking(values)
        return np.divide(own[:, column], salience, out=np.zeros(len(own)), where=salience > 1e-9)

    def speaking(self, values: Values) -> np.ndarray:
        return values[self.label][:, 1:].sum(axis=1, dtype=float)


Source = Numbers | Categories | Measured


class Names:
    """Looks factors up. `notes` gathers what a reader of the results must know of them."""

    def __init__(
        self,
        documents: pl.LazyFrame,
        narratives: Estimand,
        answers: Sequence[Estimand],
        rows: np.ndarray | None = None,
    ) -> None:
        """`rows` are the documents that stay, where the estimands are of a thinned corpus."""
        self._rows, self.stands_for = rows, narratives.variable.multiples
        self.documents, self.notes = documents, list[str]()
        self.used: list[Estimand] = []
        self.columns = [n for n in documents.collect_schema() if n not in ("text", "text_hash")]
        ids = narratives.names["narrative_id"]
        labels = {column: f"narrative_{id_}" for column, id_ in enumerate(ids, 1)}
        largest = 1 + int(narratives.values().sum(axis=0).argmax())
        whole = Measured(NARRATIVES, narratives, labels, largest)
        self.measured = {label: _only(whole, column) for column, label in labels.items()}
        for estimand in answers:
            id_, options = estimand.names["question_id"][0], estimand.names["answer"]
            labels = {column: f"{id_}[{answer}]" for column, answer in enumerate(options)}
            question = Measured(f"answer_{id_}", estimand, labels, 0)
            self.measured |= {column_name(id_): question, column_name(question.label): question}
        self.measured[NARRATIVES] = whole

    def source(self, factor: Factor, as_categories: bool = False) -> Source:
        known = [*self.columns, *self.measured]
        name = choose(column_name(factor.name) or factor.name, known, "column or question")
        if name not in self.columns or name == NARRATIVES:
            self.used.append(self.measured[name].estimand)
            return _measured(self.measured[name], factor)
        if name in self.measured:
            self.notes.append(
                f"{name} is the corpus’s column; for the question, write answer_{name}."
            )
        column = self.column(name)
        if factor.form == "value":
            found = categories(column)
            place = place_of(str(factor.value), found.names, f"value of {name}")
            values = np.where(found.is_known, found.values == place, np.nan)
            return Numbers(f"{name}[{found.names[place]}]", values)
        is_number = column.dtype.is_numeric() or column.dtype == pl.Date
        if factor.form in ("log", "power") and not is_number:
            raise UserError(f"{name} is not a number, so it has no logarithm or square")
        if is_number and factor.form != "categories" and not as_categories:
            return self._numbers(column, factor)
        found = categories(column)
        if factor.value is None:
            return found
        return replace(found, reference=place_of(factor.value, found.names, f"value of {name}"))

    def column(self, name: str) -> pl.Series:
        name = choose(column_name(name) or name, self.columns, "metadata column")
        column = self.documents.select(name).collect()[:, 0]
        column = column if self._rows is None else column.gather(self._rows)
        if column.dtype.is_nested():
            raise UserError(f"{name} holds lists, which cannot enter a regression")
        if not column.count():
            raise UserError(f"No document has a value of {name}")
        return column.fill_nan(None) if column.dtype.is_float() else column

    def _numbers(self, column: pl.Series, factor: Factor) -> Numbers:
        name, values = column.name, column.cast(pl.Float64).to_numpy()
        if factor.form == "log":
            if np.nanmin(values) <= 0:
                raise UserError(f"{name} has values of 0 or less, which have no logarithm")
            return Numbers(f"log({name})", np.log(values))
        if name == "year" or column.dtype == pl.Date:
            # Or else the intercept, and any term that interacts with time, would be of the year 0.
            values = (values - np.nanmin(values)) / (1 if name == "year" else DAYS_A_YEAR)
            self.notes.append(f"{name} counts the years since {column.min()!s}.")
        if factor.form == "power":
            return Numbers(f"{name}^{factor.value}", values ** int(str(factor.value)))
        return Numbers(name, values)


def categories(column: pl.Series) -> Categories:
    distinct, places = number(column.to_frame())
    return Categories(column.name, places, distinct[:, 0].cast(pl.String).to_list())


def place_of(value: str, names: Sequence[str], what: str) -> int:
    """A value's place, however its case is typed, and with or without the .0 of a number."""
    alike = [name for name in names if value.casefold() == name.casefold().removesuffix(".0")]
    return names.index(alike[0] if alike and value not in names else choose(value, names, what))


def _measured(whole: Measured, factor: Factor) -> Measured:
    if factor.form in ("log", "power"):
        raise UserError(f"{factor.name} is estimated, and can enter a formula only as it is")
    if factor.value is None:
        return whole
    options = whole.estimand.names[:, -1].cast(pl.String).to_list()
    what = "narrative" if whole.is_narratives else f"answer to {factor.name}"
    column = place_of(factor.value, options, what) + whole.is_narratives
    if column not in whole.labels:
        raise UserError(f"Write {factor.name} alone, or {NARRATIVES}[{factor.value}]")
    return _only(whole, column) if factor.form == "value" else replace(whole, reference=column)


def _only(whole: Measured, column: int) -> Measured:
    return replace(whole, labels={column: whole.labels[column]}, reference=None)
