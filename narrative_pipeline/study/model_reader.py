"""A reader that puts the questions to a language model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from narrative_pipeline.llm.client import LanguageModel
from narrative_pipeline.llm.messages import Estimate, Failure, Problem, Request
from narrative_pipeline.study.answers import Answer, FailedDocument, Reading
from narrative_pipeline.study.questions import NOT_ADDRESSED, Question
from narrative_pipeline.study.reading_parts import Finding, Part, question_key
from narrative_pipeline.study.reading_plan import ReadingPlan

Results = list[tuple[Part, Any]]  # each with its findings, a Failure or None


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
        keys = {question.id: question_key(question) for question in questions}
        for document_id, text in rows:
            reading.answers += _answers(document_id, text, results[text], keys)
            if failures := [found for _, found in results[text] if isinstance(found, Failure)]:
                failure = max(failures, key=lambda failure: failure.will_retry)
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
        unread: set[str | None] = set()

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


def _answers(
    document_id: str, text: str, results: Results, keys: dict[str, str]
) -> Iterator[Answer]:
    """Answers to those of the questions, given as key by id, that have met the whole text."""
    read = [(part, found) for part, found in results if isinstance(found, dict)]
    unread = {
        key for part, found in results if not isinstance(found, dict) for key in part.sheet.keys
    }
    for question_id, key in keys.items():
        if key in unread:
            continue
        spoken = [(part.start, found[key]) for part, found in read if key in found]
        if not spoken:
            yield Answer(document_id, question_id, NOT_ADDRESSED)
            continue
        offset, (answer, reason, span) = _decide(spoken) if len(spoken) > 1 else spoken[0]
        if span is None:
            yield Answer(document_id, question_id, answer, unsupported=True, reason=reason)
        else:
            start, end = offset + span[0], offset + span[1]
            yield Answer(
                document_id, question_id, answer, text[start:end], start, end, False, reason
            )


def _decide(spoken: list[tuple[int, Finding]]) -> tuple[int, Finding]:
    """Of the parts that speak, those with a true quote decide; most parts win, then the first."""
    voters = [(offset, finding) for offset, finding in spoken if finding[2]] or spoken
    votes = Counter(answer for _, (answer, _, _) in voters)
    return min(voters, key=lambda voter: (-votes[voter[1][0]], voter[0]))
