"""The reader that needs no key: small pretrained models, weighed as labelled examples taught."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from narrative_pipeline.corpus.text.batching import batches
from narrative_pipeline.corpus.text.language_codes import guess_languages
from narrative_pipeline.corpus.text.passages import PASSAGE_BYTES, Span, passage_spans
from narrative_pipeline.local.embedder import Embedder
from narrative_pipeline.local.entailment import Entailment, require_entailment
from narrative_pipeline.progress import progress
from narrative_pipeline.study.answers import Answer, FailedDocument, Reading, encode_answers
from narrative_pipeline.study.questions import NOT_ADDRESSED, Question
from narrative_pipeline.study.readers.local_cues import Cues, Statements
from narrative_pipeline.study.readers.local_evidence import (
    Evidence,
    Examined,
    chances,
    gather_evidence,
    linear,
)
from narrative_pipeline.study.readers.local_lessons import Judged, Lessons, as_listed
from narrative_pipeline.study.readers.local_sentences import possible_evidence
from narrative_pipeline.study.readers.local_weights import (
    ENGLISH,
    LANGUAGES,
    MULTILINGUAL,
    ReadingModels,
)

# The chance from which an option is given as the answer. On held-out subjects these give about as
# many answers as are taken. A post's chances are nearer to 0 and 1.
LEAST_CONFIDENCE, LEAST_CONFIDENCE_IN_A_POST = 0.3, 0.42
_UNKNOWN = "und"
_IS_READABLE = pl.col("language").fill_null(_UNKNOWN).is_in([*LANGUAGES])
_GUESSABLE_CHARACTERS = 40
_GIVEN_TO_SUBJECT = 1 / 3  # of a document's characters, in passages on it
_BATCH_BYTES, _BATCH_DOCUMENTS = 100_000, 256


Gathered = list[tuple[Examined, Evidence]]


class LocalReader:
    """Reads the given passages of each document, or without them the whole of it.

    `corrections` has a person's question_id and answer beside a document's id, text and language.
    """

    def __init__(
        self,
        embedder: Embedder | None,
        cache_dir: Path,
        passages: pl.DataFrame | None = None,
        interest: str | None = None,
        corrections: pl.DataFrame | None = None,
    ) -> None:
        require_entailment()
        self._cache_dir, self._corrections = cache_dir, corrections
        self._embedders = {type(embedder): embedder} if embedder else {}
        self._passages, self._interest = passages, interest

    def read(self, documents: pl.DataFrame, questions: Sequence[Question]) -> Reading:
        reading = Reading()
        unread = documents.filter(~_IS_READABLE).select("document_id", "language")
        for key, language in unread.rows():
            reason = (
                f"The local reader does not read the language '{language or _UNKNOWN}': "
                "name a language model as the reader"
            )
            reading.failures.append(FailedDocument(key, reason))
        documents = documents.filter(_IS_READABLE)
        if documents.is_empty() or not questions:
            return reading
        statements = Statements(questions, self._interest)
        in_english = pl.col("language").eq("en") & _are_english(statements.texts)
        found: dict[str, list[Answer]] = {}
        with progress("Reading", len(documents)) as advance:
            for models, are_its in ((ENGLISH, in_english), (MULTILINGUAL, ~in_english)):
                if (group := documents.filter(are_its)).is_empty():
                    continue
                lessons = self._lessons(are_its, questions, models)
                for gathered, blank in self.gather(group, statements, models):
                    odds = _log_odds(gathered, models)
                    least: list[Any] = [usual_cut(document) for document, _ in gathered]
                    if lessons and gathered:
                        codes = self._checked(gathered, questions)
                        odds = list(lessons.applied_to(self.judged(gathered, models), codes))
                        least = list(map(lessons.least, least, codes))
                    for (document, evidence), own, cut in zip(gathered, odds, least, strict=True):
                        found[document.document_id] = answers_from(
                            document, evidence, own, questions, cut
                        )
                    advance(len(gathered) + len(blank))
        for key in documents["document_id"]:
            reading.answers += found.get(key) or [
                Answer(key, question.id, NOT_ADDRESSED) for question in questions
            ]
        return reading

    def gather(
        self, documents: pl.DataFrame, statements: Statements, models: ReadingModels
    ) -> Iterator[tuple[Gathered, list[str]]]:
        """As `examine`, with each document's evidence."""
        weights, check = models.weights(), Entailment(self._cache_dir, models.entailment).scores
        for examined, blank in self.examine(documents, statements, models):
            yield list(zip(examined, gather_evidence(examined, weights, check), strict=True)), blank

    def judged(self, gathered: Gathered, models: ReadingModels) -> Judged:
        best = [sentence for _, evidence in gathered for sentence in evidence.best]
        embedder = self._embedder(models.embedders[-1])
        vectors = np.zeros((len(best), embedder.dimensions), np.float32)
        vectors[[sentence is not None for sentence in best]] = embedder.embed(
            sentence.text for sentence in best if sentence
        )
        log_odds = np.array(_log_odds(gathered, models))
        return Judged(log_odds, vectors.reshape(*log_odds.shape, -1))

    def _lessons(
        self, are_its: pl.Expr, questions: Sequence[Question], models: ReadingModels
    ) -> Lessons | None:
        """From the corrected documents that these models read, whose evidence is in the cache."""
        if self._corrections is None:
            return None
        documents = self._corrections.filter(_IS_READABLE, are_its).unique("document_id")
        statements = Statements(questions, self._interest)
        parts = self.gather(documents.sort("document_id"), statements, models)
        if not (gathered := [one for part, _ in parts for one in part]):
            return None
        judged, codes = self.judged(gathered, models), self._checked(gathered, questions)
        untaught = (
            zip(questions, answers_from(*one, odds, questions), strict=True)
            for one, odds in zip(gathered, judged.log_odds, strict=True)
        )
        given = np.array([[q.answers.index(said.answer) for q, said in own] for own in untaught])
        return Lessons(as_listed(judged, codes, given, statements), codes, statements)

    def _checked(self, gathered: Gathered, questions: Sequence[Question]) -> np.ndarray:
        assert self._corrections is not None
        keys = pl.Series([document.document_id for document, _ in gathered])
        return encode_answers(self._corrections, keys, questions)

    def _embedder(self, kind: type[Embedder]) -> Embedder:
        return self._embedders.setdefault(kind, kind(self._cache_dir))

    def examine(
        self, documents: pl.DataFrame, statements: Statements, models: ReadingModels
    ) -> Iterator[tuple[list[Examined], list[str]]]:
        """In batches: documents with their cues, and the ids of those with no sentence to read."""
        embedders = list(map(self._embedder, models.embedders))
        cues, relevant = Cues(statements, embedders), self._relevant(documents)
        for batch in batches(documents["text"], _BATCH_BYTES, _BATCH_DOCUMENTS):
            readable, blank = [], []
            for key, text, language in (
                documents[batch].select("document_id", "text", "language").rows()
            ):
                spans = (relevant or {}).get(key, [])
                if relevant is None or _is_all_on_subject(text, spans):
                    spans = passage_spans(text, language)
                if sentences := possible_evidence(text, spans, language):
                    readable.append((key, text, sentences))
                else:
                    blank.append(key)
            found = cues.of([[sentence.text for sentence in each] for *_, each in readable])
            yield [Examined(*d, statements, c) for d, c in zip(readable, found, strict=True)], blank

    def _relevant(self, documents: pl.DataFrame) -> dict[str, list[Span]] | None:
        if self._passages is None:
            return None
        wanted = self._passages.join(documents, on="document_id", how="semi")
        return wanted.select("document_id", "start", "end").rows_by_key("document_id")


def _is_all_on_subject(text: str, passages: list[Span]) -> bool:
    """A post, or a speech that is given to the subject, argues about it without naming it."""
    covered = sum(end - start for start, end in passages)
    return len(text.encode()) <= PASSAGE_BYTES or covered >= _GIVEN_TO_SUBJECT * len(text)


def _log_odds(gathered: Gathered, models: ReadingModels) -> list[np.ndarray]:
    weights = models.weights().answer
    return [linear(evidence.features, weights) for _, evidence in gathered]


def _are_english(statements: list[str]) -> bool:
    """A few words are often mistaken for another language, so a guess needs some length."""
    together = " ".join(statements)
    guess, is_sure = guess_languages(pl.Series([together])).row(0)
    return guess in (None, "en") or not (is_sure or len(together) >= _GUESSABLE_CHARACTERS)


def usual_cut(document: Examined) -> float:
    return LEAST_CONFIDENCE if len(document.sentences) > 1 else LEAST_CONFIDENCE_IN_A_POST


def answers_from(
    document: Examined,
    evidence: Evidence,
    log_odds: np.ndarray,
    questions: Sequence[Question],
    least: np.ndarray | float | None = None,
) -> list[Answer]:
    """`least` is the chance from which each option is given."""
    key = document.document_id
    chance = chances(log_odds, document.statements)
    is_quoted = [sentence is not None for sentence in evidence.best]
    margins = chance * is_quoted / (usual_cut(document) if least is None else least)
    answers = []
    for number, question in enumerate(questions):
        options = np.flatnonzero(document.statements.question == number)
        best = int(margins[options].argmax())
        confidence, sentence = float(chance[options[best]]), evidence.best[options[best]]
        if sentence and margins[options[best]] >= 1:
            start, end, _ = sentence
            name, quote = question.answers[best + 1], document.text[start:end]
            answers.append(Answer(key, question.id, name, quote, start, end, confidence=confidence))
        else:
            silence = 1 - float(chance[options].sum())
            answers.append(Answer(key, question.id, NOT_ADDRESSED, confidence=silence))
    return answers
