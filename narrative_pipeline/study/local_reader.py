"""The reader that needs no key: an entailment model, on the sentences nearest each statement."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from narrative_pipeline.corpus.passages import sentence_spans
from narrative_pipeline.errors import UserError, require_extra
from narrative_pipeline.local.embedder import Embedder
from narrative_pipeline.local.entailment import Entailment
from narrative_pipeline.progress import progress
from narrative_pipeline.study.answers import Answer, FailedDocument, Reading
from narrative_pipeline.study.questions import NOT_ADDRESSED, Question


class LocalReader:
    def __init__(
        self,
        embedder: Embedder | None,
        cache_dir: Path,
        passages: pl.DataFrame | None = None,
        interest: str | None = None,
    ) -> None:
        if embedder is None:
            require_extra("local", "The local reader", "tokenizers", "onnx", "onnxruntime")
            raise UserError("The local reader needs an embedder: remove 'embedder: none'")
        self._embedder, self._entailment = embedder, Entailment(cache_dir)
        self._passages = passages

    def read(self, documents: pl.DataFrame, questions: Sequence[Question]) -> Reading:
        reading = Reading()
        with progress("Reading", len(documents)) as advance:
            for key, language, text in documents.select("document_id", "language", "text").rows():
                if language == "en":
                    reading.answers += self._answer(key, text, questions)
                else:
                    reason = f"The local reader reads only English, and this is in '{language}'"
                    reading.failures.append(FailedDocument(key, reason))
                advance(1)
        return reading

    def _answer(self, key: str, text: str, questions: Sequence[Question]) -> list[Answer]:
        spans = sentence_spans(text, "en")
        if self._passages is not None:
            kept = self._passages.filter(document_id=key).select("start", "end").rows()
            spans = [(a, b) for a, b in spans if any(a < end and start < b for start, end in kept)]
        if not spans:
            return [Answer(key, question.id, NOT_ADDRESSED) for question in questions]
        sentences = [" ".join(text[start:end].split()) for start, end in spans]
        vectors = self._embedder.embed(sentences)
        answers = []
        for question in questions:
            statements = list(question.options.values())
            nearest = (vectors @ self._embedder.embed(statements).T).argmax(axis=0)
            pairs = [(sentences[i], said) for i, said in zip(nearest, statements, strict=True)]
            scores = expit(self._entailment.log_odds(pairs))
            best = int(np.argmax(scores))
            if scores[best] < 0.2:
                answers.append(Answer(key, question.id, NOT_ADDRESSED))
                continue
            start, end = spans[nearest[best]]
            option, quote = question.answers[best + 1], text[start:end]
            answers.append(
                Answer(key, question.id, option, quote, start, end, confidence=float(scores[best]))
            )
        return answers
