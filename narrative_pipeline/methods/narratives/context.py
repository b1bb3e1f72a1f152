"""What the steps of the narratives may load besides."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from narrative_pipeline.digest import digest
from narrative_pipeline.engine.rows import Batched
from narrative_pipeline.methods.narratives.settings import NarrativeStudy
from narrative_pipeline.models.narratives.tree import Answered
from narrative_pipeline.models.narratives.words import Words
from narrative_pipeline.models.vectors import moved_columns
from narrative_pipeline.store.tables.study import SELECTED_DOCUMENTS
from narrative_pipeline.study.answers import encode_answers
from narrative_pipeline.study.context import StudyContext
from narrative_pipeline.study.corrections import CELL, Corrections, read_corrections
from narrative_pipeline.study.extrapolation.evidence import Evidence, EvidenceModel
from narrative_pipeline.study.questions import (
    NOT_ADDRESSED,
    Question,
    answer_columns,
    answer_counts,
)

SIDES = {"for": 1, "against": -1}  # options of these names take the same side in every question
WORD_COLUMNS = 2**20
_WORDS_FROM = ("corpus_files", "bow_counts", "document_evidence")
_last_words: dict[tuple[str, bytes], Words] = {}


class NarrativeContext(StudyContext):
    @property
    def study(self) -> NarrativeStudy:
        return self.node.study_as(NarrativeStudy)

    @cached_property
    def questions(self) -> list[Question]:
        return [
            Question(**question) for question in self.result("question_set").facts["_questions"]
        ]

    @cached_property
    def correction_file(self) -> Corrections:
        # While the questions are being designed, there is nothing to correct.
        if "question_set" not in self.node.step.reads or not (name := self.study.corrections):
            return Corrections()
        path = self.node.path(name)
        documents = self.listed.select("document_id", "copy_of").collect()
        return read_corrections(path, self.questions, documents, self.node.study_name)

    @property
    def corrections(self) -> pl.DataFrame:
        return self.correction_file.rows.select(*CELL, "answer")

    def codes(self, answers: pl.DataFrame) -> tuple[pl.Series, np.ndarray]:
        """The read documents' ids, sorted, and their answer codes."""
        read = answers["document_id"].unique().sort()
        return read, encode_answers(answers, read, self.questions)

    def answered(
        self, answers: pl.DataFrame, with_words: bool = True
    ) -> tuple[pl.Series, Answered]:
        """The same, with all else that a fit takes."""
        read, codes = self.codes(answers)
        questions = self.questions
        places = {question.id: place for place, question in enumerate(questions)}
        sure = answers.filter(pl.col("answer") != NOT_ADDRESSED).drop_nulls("confidence")
        confidence = np.full(codes.shape, np.nan, np.float32)
        columns = sure["question_id"].replace_strict(places, return_dtype=pl.Int64)
        rows = read.search_sorted(sure["document_id"])
        confidence[rows.to_numpy(), columns.to_numpy()] = sure["confidence"].clip(0, 1).to_numpy()
        chosen = self.table(SELECTED_DOCUMENTS)
        with_words = with_words and self.study.coupling == "words"
        return read, Answered(
            codes,
            answer_counts(questions),
            confidence if len(sure) else None,
            self.words(self.rows_of(read)) if with_words else None,
            [place for place, question in enumerate(questions) if question.outcome],
            [SIDES.get(answer.lower(), 0) for _, answer in answer_columns(questions)],
            read.replace_strict(chosen["document_id"], chosen["inclusion_probability"]).to_numpy(),
            self._span(read) if with_words else 0.0,
        )

    def _span(self, read: pl.Series) -> float:
        """The years over which the middle four fifths of some documents are spread."""
        theirs, year = (
            self.listed.filter(pl.col("document_id").is_in(read.implode())),
            pl.col("year"),
        )
        return theirs.select(year.quantile(0.9) - year.quantile(0.1)).collect().item() or 0.0

    @cached_property
    def evidence(self) -> Batched[Evidence]:
        return self.by_document("document_evidence", "evidence", Evidence)

    def words(self, rows: np.ndarray) -> Words:
        """The words of the documents' passages on the subject, and those of their whole texts."""
        # Several steps ask for the read documents', which lie scattered over all the files.
        versions = [self.declared(step).version(self.manifest) for step in _WORDS_FROM]
        asked = digest(versions), rows.tobytes()
        if (words := _last_words.get(asked)) is None:
            _last_words.clear()
            words = _last_words[asked] = self.words_with(self.evidence.take(rows), rows)
        return words

    def words_with(self, evidence: Evidence, rows: np.ndarray) -> Words:
        """The same, where the documents' evidence is at hand."""
        counts, ids = self.counts.take(rows), self.stored_documents("document_id").take(rows)
        views = [
            moved_columns(evidence.words, self._passage_columns, WORD_COLUMNS),
            moved_columns(counts.matrix, _columns(counts.vocabulary), WORD_COLUMNS),
        ]
        return Words(views, _hashes(ids["document_id"].to_list()))

    @cached_property
    def _passage_columns(self) -> np.ndarray:
        return _columns(self.load("document_evidence", "model", EvidenceModel).space.vocabulary)


def _columns(vocabulary: list[str]) -> np.ndarray:
    """Vocabularies change with the corpus. A word's hash is its column in every fit."""
    return (_hashes(vocabulary) % WORD_COLUMNS).astype(np.int32)


def _hashes(texts: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64)
