"""Two studies side by side: two readers of one corpus, or one study in two languages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from narrative_pipeline.errors import UserError
from narrative_pipeline.study.answers import encode_answers
from narrative_pipeline.study.estimates.nearest import jensen_shannon
from narrative_pipeline.study.questions import NOT_ADDRESSED, Question
from narrative_pipeline.study.validation.agreement import agreement_among

_WHOLE = pl.col("year").is_null() & pl.col("group_by").is_null()
_FIGURES = ("share", "low", "high")


@dataclass(frozen=True)
class Side:
    name: str
    table: Callable[[str], pl.DataFrame]  # the study's rows of a table
    keys: pl.DataFrame  # document_id, and the key that pairs it with the other side's document


def questions_in(table: pl.DataFrame) -> list[Question]:
    """The questions that the rows of the questions table describe."""
    rows = table.filter(pl.col("answer") != NOT_ADDRESSED)
    listed = rows.group_by("question_id", "text", maintain_order=True).agg("answer", "statement")
    return [
        Question(id=id_, text=text, options=dict(zip(answers, statements, strict=True)))
        for id_, text, answers, statements in listed.rows()
    ]


def shared_questions(first: Side, second: Side) -> list[Question]:
    """Questions with the same id and the same answers on both sides, however they are worded."""
    other = {q.id: set(q.options) for q in questions_in(second.table("questions"))}
    shared = [
        q for q in questions_in(first.table("questions")) if other.get(q.id) == set(q.options)
    ]
    if not shared:
        raise UserError(
            f"{first.name} and {second.name} have no question in common: give both the same "
            "questions: file, or a translation that keeps the ids and the names of the options"
        )
    return shared


def compare_answers(first: Side, second: Side) -> pl.DataFrame:
    """Agreement on the documents that both sides read."""
    questions = shared_questions(first, second)
    answers = [_keyed_answers(side) for side in (first, second)]
    both = answers[0].join(answers[1], on="document_id", how="semi")["document_id"].unique()
    codes = [encode_answers(rows, both, questions) for rows in answers]
    return agreement_among(codes, questions, first.name, second.name).drop("first", "second")


def compare_shares(first: Side, second: Side) -> pl.DataFrame:
    """Each answer's share of the whole corpus, on both sides."""
    keys, asked = ["question_id", "answer"], [q.id for q in shared_questions(first, second)]
    own, other = (
        side.table("answer_shares")
        .filter(_WHOLE, pl.col("question_id").is_in(asked))
        .select(*keys, pl.col(_FIGURES).name.prefix(prefix))
        for side, prefix in ((first, "first_"), (second, "second_"))
    )
    return own.join(other, on=keys, maintain_order="left")


def compare_narratives(first: Side, second: Side) -> pl.DataFrame:
    """Narratives paired off by the answers that they give, closest first, then any left over."""
    from scipy.optimize import linear_sum_assignment

    questions = shared_questions(first, second)
    (own, own_answers), (other, other_answers) = (
        _narratives(side, questions, prefix)
        for side, prefix in ((first, "first_"), (second, "second_"))
    )
    apart = jensen_shannon(own_answers[:, None], other_answers[None])
    rows, matches = linear_sum_assignment(apart)
    pairs = own[rows].hstack(other[matches]).with_columns(divergence=apart[rows, matches])
    left_over = (
        side[np.setdiff1d(np.arange(len(side)), paired)]
        for side, paired in ((own, rows), (other, matches))
    )
    return pl.concat([pairs.sort("divergence"), *left_over], how="diagonal")


def _keyed_answers(side: Side) -> pl.DataFrame:
    answers = side.table("answers").join(side.keys.drop_nulls(), on="document_id")
    shared = answers.filter(pl.struct("key", "question_id").is_duplicated())
    if len(shared):
        raise UserError(
            f"Several documents of {side.name} are '{shared['key'][0]}': give --pair-by the "
            "columns that tell one document from another"
        )
    return answers.select("question_id", "answer", document_id="key")


def _narratives(
    side: Side, questions: Sequence[Question], prefix: str
) -> tuple[pl.DataFrame, np.ndarray]:
    """Names and shares, and how what each narrative says divides among the shared options."""
    named = side.table("narratives").select("narrative_id", narrative="name").sort("narrative_id")
    sized = named.join(
        side.table("prevalence").filter(_WHOLE), on="narrative_id", maintain_order="left"
    )
    options = pl.DataFrame(
        [(q.id, option) for q in questions for option in q.options],
        ["question_id", "answer"],
        orient="row",
    )
    given = options.join(side.table("narrative_answers"), on=options.columns)
    said = given.sort("narrative_id", *options.columns)["probability"].to_numpy() + 1e-12
    said = said.reshape(len(named), -1)
    figures = sized.select(pl.col("narrative", *_FIGURES).name.prefix(prefix))
    return figures, said / said.sum(axis=1, keepdims=True)
