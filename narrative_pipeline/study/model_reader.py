"""A reader that puts the questions to a language model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from narrative_pipeline.corpus.quotes import locate_quote
from narrative_pipeline.llm.client import LanguageModel
from narrative_pipeline.llm.messages import Estimate, Failure, Problem, Request
from narrative_pipeline.study.answers import Answer, FailedDocument, Reading
from narrative_pipeline.study.questions import NOT_ADDRESSED, Question
from narrative_pipeline.study.reading_parts import Part, question_key
from narrative_pipeline.study.reading_plan import ReadingPlan

Results = list[tuple[Part, Any]]  # each with a reply, a Failure or None


class _Finding(NamedTuple):
    """An answer without its ids, since copies of a text share it."""

    answer: str
    quote: str | None = None
    quote_start: int | None = None
    quote_end: int | None = None
    unsupported: bool = False
    reason: str | None = None


class ModelReader:
    def __init__(self, model: LanguageModel, retry: bool = True) -> None:
        """Without `retry`, documents that failed before are left for a later run."""
        self.model, self._retry = model, retry

    def read(self, documents: pl.DataFrame, questions: Sequence[Question]) -> Reading:
        rows = documents.select("document_id", "text").rows()
        first_ids = {text: document_id for document_id, text in reversed(rows)}
        texts = {text: first_ids[text] for _, text in rows}
        plan = ReadingPlan(self.model, questions)
        results: dict[str, Results] = {}
        while True:
            stopped = self._ask(plan, texts, results)
            texts = {text: texts[text] for text in texts if _too_large(plan, results[text])}
            if stopped or not texts:
                break
            limits, plan = plan.limits, ReadingPlan(self.model, questions)
            if plan.limits == limits:
                break
        reading = Reading(stopped=stopped)
        keys = [(question.id, question_key(question)) for question in questions]
        for document_id, text in rows:
            found, failure = _findings(text, results[text], {key for _, key in keys})
            reading.answers += [
                Answer(document_id, question_id, *found[key])
                for question_id, key in keys
                if key in found
            ]
            if failure:
                reading.failures.append(
                    FailedDocument(
                        document_id, failure.reason, failure.attempts, failure.will_retry
                    )
                )
        return reading

    def estimate(
        self, documents: pl.DataFrame, questions: Sequence[Question]
    ) -> tuple[int, Estimate]:
        """How many of the documents `read` would send, and what that would take."""
        plan = ReadingPlan(self.model, questions)
        unread = set()

        def unpaid() -> Iterator[Request[Any]]:
            for document_id, text in documents["document_id", "text"].iter_rows():
                with self.model.ledger() as ledger:
                    planned = plan.parts(ledger, text, document_id)
                    requests = [
                        request for _, request in planned if not ledger.is_paid(request.key)
                    ]
                unread.update(request.subject for request in requests)
                yield from requests

        estimate = self.model.estimate(unpaid())
        return len(unread), estimate

    def _ask(
        self, plan: ReadingPlan, texts: dict[str, str], results: dict[str, Results]
    ) -> str | None:
        asked: list[tuple[str, Part]] = []

        def requests() -> Iterator[Request[Any]]:
            for text, document_id in texts.items():
                results[text] = []
                with self.model.ledger() as ledger:
                    planned = plan.parts(ledger, text, document_id)
                for part, request in planned:
                    asked.append((text, part))
                    yield request

        replies = self.model.ask_many(requests(), "Reading", len(texts), self._retry)
        for (text, part), result in zip(asked, replies.results, strict=True):
            results[text].append((part, result))
        return replies.stopped


def _too_large(plan: ReadingPlan, results: Results) -> bool:
    problems = {r.problem: part for part, r in results if isinstance(r, Failure)}
    if Problem.TOO_COMPLEX in problems:
        plan.ask_fewer(problems[Problem.TOO_COMPLEX].sheet)
    return Problem.TOO_COMPLEX in problems or Problem.TOO_LONG in problems


def _findings(
    text: str, results: Results, keys: set[str]
) -> tuple[dict[str, _Finding], Failure | None]:
    """The answers to the questions that have met the whole text, and any failure."""
    by_question: dict[str, list[_Finding]] = {key: [] for key in keys}
    failure = None
    for part, result in results:
        if isinstance(result, Failure):
            failure = result if failure is None or result.will_retry else failure
        if result is None or isinstance(result, Failure):
            for key in part.sheet.keys:
                by_question.pop(key, None)
            continue
        for key, given in zip(part.sheet.keys, vars(result).values(), strict=True):
            if key in by_question and given.answer != NOT_ADDRESSED:
                by_question[key].append(_locate(text, part, given))
    return {key: _combine(found) for key, found in by_question.items()}, failure


def _locate(text: str, part: Part, given: Any) -> _Finding:
    reason = given.reason.strip() or None
    span = locate_quote(text[part.start : part.end], given.quote)
    if span is None:
        return _Finding(given.answer, unsupported=True, reason=reason)
    start, end = part.start + span[0], part.start + span[1]
    return _Finding(given.answer, text[start:end], start, end, reason=reason)


_SILENCE = _Finding(NOT_ADDRESSED)


def _combine(findings: list[_Finding]) -> _Finding:
    """Of the parts that speak, those with a true quote decide; most parts win, then the first."""
    if len(findings) < 2:
        return findings[0] if findings else _SILENCE
    voters = [finding for finding in findings if not finding.unsupported] or findings
    votes = Counter(finding.answer for finding in voters)
    return min(voters, key=lambda finding: (-votes[finding.answer], finding.quote_start or 0))
