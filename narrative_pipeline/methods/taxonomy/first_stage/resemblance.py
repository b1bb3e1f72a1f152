"""How nearly a text resembles each entry of the taxonomy, in words and in meaning."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import expit

from narrative_pipeline.corpus.text.passages import LONGEST_SENTENCE_BYTES, passage_spans
from narrative_pipeline.methods.taxonomy.entries import Taxonomy
from narrative_pipeline.methods.taxonomy.first_stage.terms import Terms
from narrative_pipeline.methods.taxonomy.first_stage.thorough import ThoroughEmbedder
from narrative_pipeline.methods.taxonomy.labelled import languages_of
from narrative_pipeline.methods.taxonomy.tables import OTHER
from narrative_pipeline.models.saving import Saveable
from narrative_pipeline.models.vectors import unit_rows

if TYPE_CHECKING:
    from narrative_pipeline.local.embedder import Embedder

MOST_PASSAGES = 16  # of a document; embedding takes far longer than everything else
WORDS_WEIGHT = 0.5  # beside the embedder's cosine
EXAMPLES_WEIGHT = 0.5  # of a leaf's labelled documents together, beside its definition
# With definitions alone, "none" competes as an entry that every passage resembles this much.
NONE_BY_WORDS, NONE_OVER_SUBJECT = 0.055, 0.1
SPREAD_BY_WORDS, SPREAD_BY_MEANING = 0.01, 0.06
CLEAR = 3.0  # spreads above "none"
OTHER_HANDICAP = 1.5  # in spreads: a narrative's own definition resembles all of its documents
# A passage is checked against the definitions of its likeliest few leaves, from this score up.
MOST_CHECKED, LEAST_CHECKED = 3, 0.1
USUAL_SUPPORT, SUPPORT_WEIGHT = -2.2, 0.6  # the log odds of entailment that change nothing
REFUTING_SUPPORT = -1.8  # from the usual; below it, no likeness makes a claim likelier than not


class Described(NamedTuple):
    """Documents as the classifier sees them."""

    terms: sparse.csr_array
    vectors: np.ndarray  # no columns without an embedder
    likeness: np.ndarray  # (documents, leaves), of the nearest passage
    guess: np.ndarray  # (documents, leaves): scores from the definitions alone
    support: np.ndarray | None  # (documents, leaves), where passages were checked for entailment


@dataclass(eq=False)
class Resemblance(Saveable, saved_as="Resemblance"):
    terms: Terms
    leaf_terms: sparse.csr_array
    leaf_vectors: np.ndarray
    is_other: np.ndarray
    definitions: Sequence[str] = ()

    @classmethod
    def fit(
        cls,
        taxonomy: Taxonomy,
        texts: pl.DataFrame,
        embedder: Embedder | None,
        examples: tuple[pl.DataFrame, np.ndarray] | None = None,
    ) -> Self:
        """`texts` show which words are common. Labelled `examples` join the taxonomy's own."""
        own, labels = entry_texts(taxonomy)
        if examples:
            weights = EXAMPLES_WEIGHT * examples[1] / examples[1].sum(axis=0).clip(1)
            own, labels = pl.concat([own, examples[0]]), np.vstack([labels, weights])
        terms, members = Terms.fit(texts, own), sparse.csr_array(labels.T.astype(np.float32))
        is_other = [leaf.sub_narrative == OTHER for leaf in taxonomy.leaves]
        return cls(
            terms,
            unit_rows(members @ terms.rows(own)),
            unit_rows(members @ embed(own["text"].to_list(), embedder)),
            np.array(is_other, bool),
            [leaf.entry.definition.strip() or leaf.entry.name for leaf in taxonomy.leaves],
        )

    def score(self, documents: pl.DataFrame, embedder: Embedder | None) -> np.ndarray:
        return self.describe(documents, embedder).guess

    def describe(self, documents: pl.DataFrame, embedder: Embedder | None) -> Described:
        terms, passages = self.terms.rows(documents), _passages(documents)
        rows = terms if len(passages) == len(documents) else self.terms.rows(passages)
        likeness = (rows @ self.leaf_terms.T).toarray()
        if embedder:
            kept = most_alike(passages["owner"], likeness.max(axis=1), MOST_PASSAGES)
            passages, likeness = passages[kept], likeness[kept]
        vectors = embed(passages["text"].to_list(), embedder)
        likeness = WORDS_WEIGHT * likeness + vectors @ self.leaf_vectors.T
        starts = np.flatnonzero(np.diff(passages["owner"].to_numpy().astype(int), prepend=-1))
        odds, support = self._odds(likeness, embedder), None
        guess = _chances(odds)
        if isinstance(embedder, ThoroughEmbedder):
            ranks = np.argsort(np.argsort(-guess, axis=1, kind="stable"), axis=1)
            is_checked = (ranks < MOST_CHECKED) & (guess > LEAST_CHECKED)
            support = self._support(passages["text"], is_checked, embedder)
            # A denial in a definition's own words resembles it more than any claim does.
            most = np.where(is_checked, expit(support - REFUTING_SUPPORT), 1)
            guess = np.minimum(_chances(odds * np.exp(SUPPORT_WEIGHT * support)), most)
        return Described(
            terms,
            unit_rows(np.add.reduceat(vectors, starts)),
            np.maximum.reduceat(likeness, starts),
            np.maximum.reduceat(guess, starts),
            None if support is None else np.maximum.reduceat(support, starts),
        )

    def _support(
        self, passages: pl.Series, is_checked: np.ndarray, embedder: ThoroughEmbedder
    ) -> np.ndarray:
        rows, leaves = np.nonzero(is_checked)
        pairs = zip(passages.gather(rows), pl.Series(self.definitions).gather(leaves), strict=True)
        support = np.zeros(is_checked.shape, np.float32)
        support[rows, leaves] = embedder.support(list(pairs)) - USUAL_SUPPORT
        return support

    def _odds(self, likeness: np.ndarray, embedder: Embedder | None) -> np.ndarray:
        level, spread = NONE_BY_WORDS, SPREAD_BY_WORDS
        if embedder:
            level, spread = embedder.on_subject + NONE_OVER_SUBJECT, SPREAD_BY_MEANING
        logits = (likeness - level) / spread - OTHER_HANDICAP * self.is_other
        # Past a clear likeness the odds grow slowly, or one narrative would drown out a second.
        return np.exp(np.minimum(logits, CLEAR)) * (1 + (logits - CLEAR).clip(0))


def _chances(odds: np.ndarray) -> np.ndarray:
    return (odds / (1 + odds.sum(axis=1, keepdims=True))).astype(np.float32)


def entry_texts(taxonomy: Taxonomy) -> tuple[pl.DataFrame, np.ndarray]:
    """The definitions and examples, as documents labelled with their leaves."""
    pairs = [(at, text) for at, leaf in enumerate(taxonomy.leaves) for text in leaf.entry.texts]
    texts = pl.Series("text", [text for _, text in pairs])
    labels = np.eye(len(taxonomy.leaves), dtype=bool)[[at for at, _ in pairs]]
    return pl.DataFrame([texts, languages_of(texts)]), labels


def embed(texts: Sequence[str], embedder: Embedder | None) -> np.ndarray:
    return embedder.embed(texts) if embedder else np.zeros((len(texts), 0), np.float32)


def most_alike(owners: pl.Series, likeness: np.ndarray, count: int) -> np.ndarray:
    """The rows of each owner's best few, in their order. The earlier wins a tie."""
    rank = pl.col("likeness").rank("ordinal", descending=True).over("owner")
    ranks = pl.DataFrame({"owner": owners, "likeness": likeness}).select(rank)
    return np.flatnonzero(ranks.to_numpy()[:, 0] <= count)


def _passages(documents: pl.DataFrame) -> pl.DataFrame:
    """A document stays whole if the embedder can read it so."""
    numbered = documents.select("text", "language").with_row_index("owner")
    is_long = pl.col("text").str.len_bytes() > LONGEST_SENTENCE_BYTES
    pieces = [
        (owner, text[start:end], language)
        for owner, text, language in numbered.filter(is_long).iter_rows()
        for start, end in passage_spans(text, language) or [(0, 0)]
    ]
    parts = [numbered.filter(~is_long), pl.DataFrame(pieces, numbered.schema, orient="row")]
    return pl.concat(parts).sort("owner", maintain_order=True)
