"""Names, summaries and quotes of narratives, put together from their most telling answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from narrative_pipeline.methods.narratives.plain_names import NO_SIDES, by_stance, plain_name
from narrative_pipeline.methods.narratives.telling import OWN_MARGIN, leading, telling_answers
from narrative_pipeline.study.answers import ANSWER_KEY, SPOKEN
from narrative_pipeline.study.questions import Question

CLAIMS = 4
QUOTES = 6
# The reader's confidence: no quote below the first is shown, and from the second all count alike.
LEAST_CONFIDENCE, SURE = 0.9, 0.95
SENTENCE_ENDS = ".!?。！？؟"


@dataclass(frozen=True)
class Summaries:
    narratives: pl.DataFrame
    claims: pl.DataFrame
    quotes: pl.DataFrame
    telling: pl.DataFrame  # as telling_answers gives it
    unnamed: frozenset[int]  # leftovers and twins, and a lone narrative, which is no side


def summarise_plainly(
    questions: Sequence[Question],
    narrative_answers: pl.DataFrame,
    document_narratives: pl.DataFrame,
    answers: pl.DataFrame,
    documents: pl.DataFrame,
    stability: Sequence[float] | np.ndarray | None,
) -> Summaries:
    """Describe each narrative without a language model.

    `document_narratives` holds the read documents, `documents` at least their `document_id` and
    `copy_of`, and `stability` a value for each narrative in the order of their ids.
    """
    members = leading(document_narratives)
    telling = telling_answers(statements_of(questions), members, answers)
    ids = narrative_answers["narrative_id"].unique().sort().to_list()
    names = plain_names(telling, members, answers, ids) if len(ids) > 1 else dict.fromkeys(ids)
    for i in ids:
        stance = names[i] and by_stance(telling.filter(narrative_id=i), questions)
        names[i] = stance if stance and stance not in names.values() else names[i]
    lacking = "Narrative {} (no answer of its own)" if len(ids) > 1 else NO_SIDES
    claimed = telling.filter(pl.col("rank") <= CLAIMS)
    claims = claimed.select("narrative_id", pl.col("statement").alias("claim"), *ANSWER_KEY)
    narratives = pl.DataFrame(
        {
            "narrative_id": ids,
            "name": [names[i] or lacking.format(i) for i in ids],
            "summary": [plain_summary(claimed.filter(narrative_id=i), len(ids)) for i in ids],
            "coherence": [None] * len(ids),
            "stability": [None] * len(ids) if stability is None else list(map(float, stability)),
            "related": [[] for _ in ids],
        },
        schema_overrides={
            "narrative_id": pl.Int32,
            "name": pl.String,
            "summary": pl.String,
            "coherence": pl.Float64,
            "stability": pl.Float64,
            "related": pl.List(pl.String),
        },
    )
    quotes = _best_quotes(telling, members, answers, documents)
    return Summaries(narratives, claims, quotes, telling, frozenset(i for i in ids if not names[i]))


def statements_of(questions: Sequence[Question]) -> pl.DataFrame:
    """The options of the questions that the narratives were fitted to."""
    rows = [(q.id, *option) for q in questions if not q.outcome for option in q.options.items()]
    return pl.DataFrame(rows, schema=[*ANSWER_KEY, "statement"], orient="row")


def plain_names(
    telling: pl.DataFrame, members: pl.DataFrame, answers: pl.DataFrame, ids: Sequence[int]
) -> dict[int, str | None]:
    given = answers.join(members.select("document_id", "narrative_id"), on="document_id")
    return {
        i: plain_name(telling.filter(narrative_id=i), given.filter(narrative_id=i)) for i in ids
    }


def plain_summary(claimed: pl.DataFrame, among: int) -> str:
    """The claims that are the narrative's own, and then those that others make too."""
    is_own = (pl.col("margin") >= OWN_MARGIN) & (among > 1)
    own, shared = (
        " ".join(dict.fromkeys(s if s[-1] in SENTENCE_ENDS else f"{s}." for s in rows["statement"]))
        for rows in (claimed.filter(is_own), claimed.filter(~is_own))
    )
    if among == 1:
        opening = "The answers do not divide the documents into sides."
        return opening + (shared and f" The commonest are: {shared}")
    if not own:
        return "No answer sets it apart." + (shared and f" Like others, it says: {shared}")
    return f"More than any other, it says: {own}" + (shared and f" It also says: {shared}")


def when_addressed(narrative_answers: pl.DataFrame) -> pl.DataFrame:
    """Each answer's probability among a narrative's documents that address the question.

    For a `lone` claim, which has no rival option, that would always be 1; it keeps its own.
    """
    probability, question = pl.col("probability"), ["narrative_id", "question_id"]
    lone = pl.len().over(question) == 1
    return narrative_answers.filter(SPOKEN).select(
        "narrative_id",
        *ANSWER_KEY,
        probability / pl.when(lone).then(1).otherwise(probability.sum().over(question)),
        lone=lone,
    )


def _best_quotes(
    telling: pl.DataFrame,
    members: pl.DataFrame,
    answers: pl.DataFrame,
    documents: pl.DataFrame,
) -> pl.DataFrame:
    """The surest quotes, the telling answers taking turns among equals, with no text used twice."""
    originals = documents.select("document_id", original=pl.coalesce("copy_of", "document_id"))
    length = pl.col("quote").cast(pl.String).str.len_bytes()
    readable = (length / 80).clip(0, 1) * (400 / length).clip(0, 1)
    confidence = pl.col("confidence").fill_null(1)
    candidates = (
        answers.filter(pl.col("quote_start").is_not_null(), ~pl.col("unsupported").fill_null(False))
        .filter(confidence >= LEAST_CONFIDENCE)
        .join(members, on="document_id")
        .join(telling.select("narrative_id", *ANSWER_KEY, "rank"), on=["narrative_id", *ANSWER_KEY])
        .join(originals, on="document_id")
        .with_columns(
            merit=pl.col("share") * pl.col("salience") * confidence**4 * readable,
            doubt=(SURE - confidence).clip(0),
        )
        .sort("doubt", -pl.col("merit").round(9), "document_id", "narrative_id", "question_id")
        .with_columns(turn=pl.int_range(pl.len()).over("narrative_id", "question_id"))
        .sort("doubt", "turn", "rank", "narrative_id")
    )
    chosen: list[int] = []
    counts: dict[int, int] = {}
    used_originals, used_quotes = set(), set()
    rows = candidates.select("narrative_id", "original", "quote").iter_rows()
    for row, (narrative, original, quote) in enumerate(rows):
        wording = " ".join(quote.casefold().split())
        if counts.get(narrative) == QUOTES or original in used_originals or wording in used_quotes:
            continue
        chosen.append(row)
        counts[narrative] = counts.get(narrative, 0) + 1
        used_originals.add(original)
        used_quotes.add(wording)
    rank = pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("narrative_id").alias("rank")
    return (
        candidates[chosen]
        .select(
            "narrative_id", rank, "document_id", *ANSWER_KEY, "quote", "quote_start", "quote_end"
        )
        .sort("narrative_id", "rank")
    )
