"""What the steps of every method may load: the corpus, and the models that the settings name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from functools import cached_property, partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from narrative_pipeline.corpus.counts import Counts
from narrative_pipeline.corpus.indexed import IndexedCorpus
from narrative_pipeline.engine.context import Context
from narrative_pipeline.engine.rows import Batched, Rows, positions, runs
from narrative_pipeline.engine.trust import before_sending
from narrative_pipeline.llm.settings import is_language_model
from narrative_pipeline.store.frames import scan
from narrative_pipeline.store.manifest import batch_name
from narrative_pipeline.store.tables.corpus import DOCUMENTS

if TYPE_CHECKING:
    from narrative_pipeline.llm.client import LanguageModel
    from narrative_pipeline.local.embedder import Embedder

STRAYS = 0.001  # of the documents
# A larger corpus is fitted on a sample of this size, which takes about a gigabyte.
FITTED_DOCUMENTS, FITTED_BYTES = 150_000, 300_000_000
FEWEST_FITTED = 500  # documents of a language, or with a word of the interest


class StudyContext(Context):
    @cached_property
    def originals(self) -> np.ndarray:
        """For each document, the row of the one that it copies, or else its own."""
        copies = self.listed.select("copy_of").with_row_index().drop_nulls().collect()
        rows = np.arange(self.size)
        rows[copies["index"].to_numpy()] = self.rows_of(copies["copy_of"])
        return rows

    def stored_documents(self, *columns: str) -> Batched[pl.DataFrame]:
        """The documents, with these columns or else all, to take some rows of."""
        files = [
            self.store.files / name
            for result in self.declared("documents").results(self.manifest)
            for name in result.tables[DOCUMENTS.name]
        ]
        return Batched(
            self._file_sizes,
            lambda number: scan([files[number]]).select(columns or pl.all()).collect(),
            # A few rows of text point into all of their file's, until they are copied.
            lambda rows: pl.DataFrame(rows.to_arrow()),
        )

    def documents_named(self, document_ids: pl.Series) -> pl.DataFrame:
        """Some of the documents, in the order given, without loading the rest."""
        return self.stored_documents().take(self.rows_of(document_ids))

    @property
    def corrections(self) -> pl.DataFrame:
        """The answers that a person has checked, where the method takes any."""
        return pl.DataFrame(
            schema=dict.fromkeys(["document_id", "question_id", "answer"], pl.String)
        )

    @cached_property
    def counts(self) -> Batched[Counts]:
        files = [
            self.file(result, batch_name("counts", number))
            for result in self.declared("bow_counts").results(self.manifest)
            for number in range(len(result.batches))
        ]
        return Batched(
            self._file_sizes, lambda number: Counts.load(files[number]), Counts.without_unused_words
        )

    @cached_property
    def _file_sizes(self) -> list[int]:
        partitions = self.node.graph.partitions(self.manifest).values()
        return [size for partition in partitions for size in partition["files"]]

    def corpus(
        self, rows: np.ndarray, *columns: str, stands_for: np.ndarray | None = None
    ) -> IndexedCorpus:
        """Some documents' ids, texts, languages and `columns`, with their counts and topics."""
        named = dict.fromkeys(["document_id", "text", "language", *columns])
        shares = self.by_document("topic_model", "shares", Rows).take(rows).values
        documents = self.stored_documents(*named).take(rows)
        return IndexedCorpus(documents, self.counts.take(rows), shares, stands_for)

    @property
    def fitted_share(self) -> float:
        """The part of the corpus that a fit can hold."""
        text_bytes = self.result("corpus_files").facts["_bytes"]
        return min(1, FITTED_DOCUMENTS / self.size, FITTED_BYTES / text_bytes)

    def sample(
        self, among: np.ndarray | None = None, rare: Iterable[np.ndarray] = ()
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows to fit on, and how many documents each stands for: all, unless they are too many.

        Then they are drawn from the mask `among`, with enough of each language and `rare` set.
        """
        if self.fitted_share == 1:
            return np.arange(self.size), np.ones(self.size)
        among = np.ones(self.size, bool) if among is None or not among.any() else among
        chances = np.full(self.size, min(1.0, self.fitted_share / among.mean()))
        for rows in chain(map(positions, runs(list(self._language_sizes.values()))), rare):
            chances[rows] = np.maximum(chances[rows], min(1, FEWEST_FITTED / max(len(rows), 1)))
        rows = np.flatnonzero(among & (np.random.default_rng(0).random(self.size) < chances))
        return rows, 1 / chances[rows]

    @cached_property
    def _language_sizes(self) -> Counter[str]:
        """In the corpus's order, which is by language."""
        sizes: Counter[str] = Counter()
        for name, partition in self.node.graph.partitions(self.manifest).items():
            sizes[name.partition("|")[0]] += partition["documents"]
        return sizes

    @cached_property
    def embedder(self) -> Embedder | None:
        """The embedder that the study's relevance was fitted with, whatever has arrived since."""
        follows = "document_relevance" in self.node.step.reads
        fitted = self.result("document_relevance") if follows else self.kept
        return self.embedder_for(fitted.facts["_languages"] if fitted else self.embedded_languages)

    def embedder_for(self, languages: list[str]) -> Embedder | None:
        from narrative_pipeline.local.embedder import load_embedder

        self.node.note("extra:local")
        return load_embedder(languages, self.store.cache, self.node.project.models.embedder)

    @cached_property
    def languages(self) -> list[str]:
        return sorted(self._language_sizes)

    @cached_property
    def embedded_languages(self) -> list[str]:
        """A few strays are no reason to give up the English embedder, which is better at it."""
        strays = self.size - self._language_sizes["en"]
        return ["en"] if strays <= STRAYS * self.size else self.languages

    def language_model(self, spec: str) -> LanguageModel:
        from narrative_pipeline.llm.client import LanguageModel

        node = self.node
        node.note(f"server:{spec}")
        with self.apart_from_fit():
            node.note("setting:project.models.attempts")
        # Rates, prices and the budget decide how a result is got, not what it is.
        with node.graph.unwatched():
            project = node.project.model_copy(deep=True)
        return LanguageModel(
            spec,
            project.models,
            project.budget,
            self.store.ledger,
            node.locate("prompts"),
            study=node.study_name,
            before_sending=partial(before_sending, node.graph),
            on_prompt=lambda name: node.note(f"prompt:{name}"),
        )

    @cached_property
    def analyst(self) -> LanguageModel | None:
        """On a server. The local one is too slow to name topics, and is opened where it is used."""
        spec = self.node.project.models.analyst
        return self.language_model(spec) if spec and is_language_model(spec) else None
