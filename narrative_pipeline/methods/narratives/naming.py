"""The analyst names and summarises narratives. A summary is made of claims that cite answers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl
from pydantic import BaseModel, Field, create_model
from rapidfuzz import fuzz, utils

from narrative_pipeline.corpus.text.stop_words import stop_words
from narrative_pipeline.corpus.text.words import words
from narrative_pipeline.llm.asking import Coherence, one_line, one_of, tidy_name
from narrative_pipeline.llm.client import LanguageModel
from narrative_pipeline.llm.schema import items
from narrative_pipeline.methods.narratives.plain_names import by_stance
from narrative_pipeline.methods.narratives.questions.sides import WISH, stance_question
from narrative_pipeline.methods.narratives.summaries import SENTENCE_ENDS, Summaries
from narrative_pipeline.methods.narratives.telling import OWN_MARGIN
from narrative_pipeline.study.questions import Question

MOST_CLAIMS = 5
QUOTE_LENGTH = 400
BRIEF_ANSWERS, BRIEF_NAME = 3, 70
STEM = 4  # the letters by which forms of one word are matched
RESTATES = 85  # the likeness, of 100, at which a name reads as one of the answers
CLAIM_COLUMNS = {
    "narrative_id": pl.Int32,
    "claim": pl.String,
    "question_id": pl.String,
    "answer": pl.String,
}


def summarise_narratives(
    model: LanguageModel, interest: str | None, questions: Sequence[Question], plain: Summaries
) -> Summaries:
    """Replace the plain names, summaries and claims. The `unnamed` keep their own."""
    rows = {row["narrative_id"]: row for row in plain.narratives.to_dicts()}
    stories = {narrative: row["summary"] for narrative, row in rows.items()}
    related: dict[int, list[int]] = {narrative: [] for narrative in rows}
    names: dict[int, str] = {}
    claims: list[tuple[int, str, str, str]] = []
    for narrative, row in rows.items():
        telling = plain.telling.filter(narrative_id=narrative).sort("rank").to_dicts()
        if narrative in plain.unnamed:
            continue
        answers = {f"{item['question_id']}={item['answer']}": item for item in telling}
        quotes = plain.quotes.filter(narrative_id=narrative).sort("rank")["quote"]
        others = {other: story for other, story in stories.items() if other != narrative}
        reply = model.ask(
            "summarise_narratives",
            _shape(list(answers), list(others)),
            reply_tokens=700,
            interest=interest,
            answers=_describe(answers, questions),
            quotes="\n".join(one_line(quote)[:QUOTE_LENGTH] for quote in quotes),
            others="\n".join(f"{other}: {story}" for other, story in others.items()),
            taken=list(names.values()),
        )
        cited = _cited_claims(reply)
        claims += [
            (narrative, claim, answers[label]["question_id"], answers[label]["answer"])
            for claim, labels in cited.items()
            for label in labels
        ]
        if not cited:
            claims += plain.claims.filter(narrative_id=narrative).select(*CLAIM_COLUMNS).rows()
        name = _usable(reply.name, questions) or row["name"]
        names[narrative] = f"{name} ({row['name']})" if name in names.values() else name
        row |= {"name": names[narrative], "summary": " ".join(cited) or row["summary"]}
        row["coherence"] = float(reply.coherence)
        related[narrative] = sorted(set(reply.related)) if others else []
    for narrative, row in rows.items():
        row["related"] = [rows[other]["name"] for other in related[narrative]]
    return replace(
        plain,
        narratives=pl.DataFrame(list(rows.values()), schema=plain.narratives.schema),
        claims=pl.DataFrame(claims, schema=CLAIM_COLUMNS, orient="row"),
    )


class Name(BaseModel):
    name: str = Field(max_length=BRIEF_NAME)


def name_narratives(
    model: LanguageModel, interest: str | None, questions: Sequence[Question], plain: Summaries
) -> Summaries:
    """Replace only the names, for a small model: it is slow, and blurs what it paraphrases."""
    names = dict(plain.narratives.select("narrative_id", "name").iter_rows())
    for narrative in sorted(names.keys() - plain.unnamed):
        own = plain.telling.filter(pl.col("margin") >= OWN_MARGIN, narrative_id=narrative)
        if names[narrative] == by_stance(own, questions):
            continue
        lines = [
            f"{one_line(row['statement'])} ({row['given']} of {row['size']})"
            for row in own.head(BRIEF_ANSWERS).to_dicts()
        ]
        reply = model.ask(
            "name_narrative", Name, reply_tokens=40, interest=interest, answers="\n".join(lines)
        )
        name = _usable(reply.name, questions) if _keeps_to(reply.name, interest, lines) else None
        offers = filter(None, [name, _by_reason(own, questions)])
        names[narrative] = next((n for n in offers if n not in names.values()), names[narrative])
    return replace(plain, narratives=plain.narratives.with_columns(name=pl.Series(names.values())))


def _by_reason(own: pl.DataFrame, questions: Sequence[Question]) -> str | None:
    """The ids of the local analyst's questions are made by rule, and would make no plain name."""
    stance = stance_question(questions)
    if own.is_empty() or not (stance and stance.options["for"].startswith(WISH)):
        return None
    return f"“{own['statement'][0].rstrip('.')}” and the like"


def _keeps_to(name: str, interest: str | None, lines: list[str]) -> bool:
    """A small model may add what it remembers, such as another law, or name only the subject."""

    def stems(said: list[str]) -> set[str]:
        return {word[:STEM] for word in said if word not in stop_words("en")}

    own, subject, shown = (words(text, "en") for text in (name, interest or "", " ".join(lines)))
    # The first word says who.
    return stems(own[1:]) <= stems(subject + shown) and bool(stems(own) - stems(subject))


def _usable(name: str, questions: Sequence[Question]) -> str | None:
    """The name, unless it restates an answer, whose own share it would then be taken for."""
    name = tidy_name(name)
    statements = (text for question in questions for text in question.options.values())
    likeness = (fuzz.ratio(name, text, processor=utils.default_process) for text in statements)
    return name if max(likeness) < RESTATES else None


def _shape(labels: list[str], others: list[int]) -> Any:
    label: Any = one_of(labels)
    claim: Any = create_model(
        "Claim", claim=(str, ...), answers=(list[label], items(len(labels), 1))
    )
    fields: dict[str, Any] = {
        "claims": (list[claim], items(MOST_CLAIMS, 1)),
        "name": (str, ...),
        "coherence": (Coherence, ...),
    }
    if others:
        other: Any = one_of(others)
        fields["related"] = (list[other], items(len(others), default=[]))
    return create_model("Narrative", **fields)


def _cited_claims(reply: Any) -> dict[str, list[str]]:
    """Each claim that cites answers, as a sentence, with their labels."""
    cited: dict[str, list[str]] = {}
    for claim in reply.claims:
        if (text := one_line(claim.claim)) and claim.answers and len(cited) < MOST_CLAIMS:
            cited[text if text[-1] in SENTENCE_ENDS else f"{text}."] = sorted(set(claim.answers))
    return cited


def _describe(answers: dict[str, dict[str, Any]], questions: Sequence[Question]) -> str:
    texts = {question.id: question.text for question in questions}
    lines = [f"This narrative leads in {next(iter(answers.values()))['size']} documents."]
    for label, item in answers.items():
        asked = "documents" if item["lone"] else "documents that address it"
        lines.append(
            f"{label}: {texts[item['question_id']]} {item['statement']} "
            f"({item['given']} of this narrative's {item['asked']} {asked}; "
            f"{item['others_given']} of {item['others_asked']} in the others)"
        )
    return "\n".join(lines)
