"""The first stage of classifying: fitted once, and then applied to every document that comes."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from narrative_pipeline.engine.rows import Rows, positions
from narrative_pipeline.engine.step import Output
from narrative_pipeline.local.embedder import Embedder, LargeEnglishEmbedder
from narrative_pipeline.methods.taxonomy.declarations import taxonomy_settings
from narrative_pipeline.methods.taxonomy.entries import Taxonomy
from narrative_pipeline.methods.taxonomy.evaluation import evaluate
from narrative_pipeline.methods.taxonomy.files import load_taxonomy
from narrative_pipeline.methods.taxonomy.first_stage.classifier import (
    FEWEST_LABELLED,
    FEWEST_WITH_NONE,
    Classifier,
    fit_classifier,
)
from narrative_pipeline.methods.taxonomy.first_stage.decisions import Decisions
from narrative_pipeline.methods.taxonomy.first_stage.encoder import FineTuning, default_encoder
from narrative_pipeline.methods.taxonomy.first_stage.resemblance import Resemblance, entry_texts
from narrative_pipeline.methods.taxonomy.first_stage.thorough import thorough
from narrative_pipeline.methods.taxonomy.first_stage.trial import try_classifier
from narrative_pipeline.methods.taxonomy.labelled import Labelled, read_labelled
from narrative_pipeline.methods.taxonomy.random_labels import Given
from narrative_pipeline.methods.taxonomy.results import entries_table
from narrative_pipeline.methods.taxonomy.shares import label_accuracy
from narrative_pipeline.methods.taxonomy.tables import TAXONOMY, TAXONOMY_ACCURACY
from narrative_pipeline.store.frames import schema_of
from narrative_pipeline.study.context import StudyContext
from narrative_pipeline.study.estimates.tables import as_declared

STEP, SECOND = "taxonomy_scores", "second_embedder"
_FITTED = "classifier", "decisions", "near", "held_out"
SAMPLE, SAMPLE_CHARACTERS = 2000, 3000  # of the corpus, to learn which words are common
# Of the corpus and the labelled texts. The slower models take about six CPU minutes for this much.
MOST_THOROUGH_BYTES = 2_000_000
OUTGROWN = 5  # times that, when a fit with them is given up


class FirstStage:
    """The step's stored result."""

    def __init__(self, context: StudyContext) -> None:
        self.context, self.result = context, context.result(STEP)
        self.taxonomy = Taxonomy.model_validate_json(context.frame(STEP, "taxonomy").item())
        self.decisions = context.load(STEP, "decisions", Decisions)
        self.stored = context.by_document(STEP, "scores", Rows)

    @cached_property
    def scores(self) -> np.ndarray:
        """Every document's, in half precision."""
        return self.stored.whole().values

    @cached_property
    def given(self) -> Given:
        names = "given", "given_labels", "given_drawn", "given_held_out", "given_picked"
        return Given(*(self.context.load(STEP, name, Rows).values for name in names))

    @cached_property
    def embedder(self) -> Embedder | None:
        return self.context.embedder_for(self.result.facts["_languages"])

    @cached_property
    def is_foreign(self) -> np.ndarray:
        known, languages = self.result.facts["_judges"], self.context.column("language")
        return ~languages.is_in(known).to_numpy() if known else np.zeros(len(languages), bool)

    def shortlist(self, rows: np.ndarray | slice) -> np.ndarray:
        """Every leaf is a candidate for a document that the classifier cannot judge."""
        return self.decisions.shortlist(self.scores[rows]) | self.is_foreign[rows, None]


def taxonomy_scores(context: StudyContext) -> Output:
    node, settings = context.node, taxonomy_settings(context.node)
    taxonomy = load_taxonomy(node.path(settings.path))
    labelled = Labelled.nothing(taxonomy)
    if settings.labels:
        ids = context.column("document_id")
        labelled = read_labelled(node.path(settings.labels), taxonomy, ids)
    # Labelled documents may reach the corpus after their labels.
    if context.kept and context.kept.facts["labelled"] != len(labelled.labels):
        context.discard_fit()
    if context.kept and SECOND in context.kept.facts and not _is_small(context, times=OUTGROWN):
        context.discard_fit()
    if kept := context.kept:
        fit: dict[str, Any] = {name: context.file(kept, name) for name in _FITTED}
        facts, accuracy = kept.facts, context.table(TAXONOMY_ACCURACY, kept)
        held_out = context.load(kept, "held_out", Rows).values
    else:
        fit, facts, rows = context.once("fit", lambda: _fit(context, taxonomy, labelled))
        accuracy = pl.DataFrame(rows, schema_of(TAXONOMY_ACCURACY), orient="row")
        held_out = fit["held_out"].values
    embedder = context.embedder_for(facts["_languages"])
    embedder = thorough(embedder, context.store.cache) if SECOND in facts else embedder
    classifier = context.load(kept, "classifier", Classifier) if kept else fit["classifier"]
    documents = context.stored_documents("text", "language")
    scores_of = context.carrying_over(
        lambda kept: context.by_document(kept, "scores", Rows),
        lambda rows: Rows(classifier.score(documents.take(rows), embedder)),
    )
    output = context.by_batch(lambda rows: Output(objects={"scores": scores_of(positions(rows))}))
    inside = labelled.documents["row"].is_not_null().to_numpy()
    output.objects |= fit | {
        "taxonomy": pl.DataFrame({"json": [taxonomy.model_dump_json()]}),
        "given": Rows(labelled.rows),
        "given_labels": Rows(labelled.labels[inside]),
        "given_drawn": Rows(labelled.documents["is_drawn"].to_numpy()[inside]),
        "given_held_out": Rows(held_out[inside]),
        "given_picked": Rows(labelled.documents["is_picked"].to_numpy()[inside]),
    }
    output.tables = {TAXONOMY: entries_table(taxonomy), TAXONOMY_ACCURACY: accuracy}
    output.facts = facts | {"documents_in": context.size, "documents_out": context.size}
    return output


def _fit(
    context: StudyContext, taxonomy: Taxonomy, labelled: Labelled
) -> tuple[dict[str, Any], dict[str, Any], list[tuple[Any, ...]]]:
    """The objects of _FITTED, facts, and the rows of TAXONOMY_ACCURACY."""
    settings, labels = taxonomy_settings(context.node), labelled.labels
    documents = context.stored_documents("text", "language")
    texts = labelled.texts(documents.take(labelled.rows))
    taught = sorted({*entry_texts(taxonomy)[0]["language"], *texts["language"]})
    languages = sorted({*taught, *context.embedded_languages})
    embedder = usual = context.embedder_for(languages)
    if _is_small(context, labelled.documents.filter(pl.col("row").is_null())["text"]):
        embedder = thorough(usual, context.store.cache)
    drawn = pl.int_range(context.size, eager=True).sample(min(SAMPLE, context.size), seed=0)
    sample = documents.take(drawn.to_numpy()).with_columns(
        pl.col("text").str.head(SAMPLE_CHARACTERS)
    )
    tuning = None
    if settings.classifier == "encoder":
        name = settings.encoder or default_encoder(english_only=languages == ["en"])
        folder = context.node.path(name)
        tuning = FineTuning(str(folder) if folder.is_dir() else name, settings.epochs)
    classifier, clues = fit_classifier(taxonomy, sample, texts, labels, embedder, tuning)
    held_out = clues and try_classifier(
        taxonomy, classifier, clues, sample, texts, labels, embedder
    )
    translates = bool(embedder and embedder.translates)
    facts: dict[str, Any] = {
        "learnt_from": "definitions" if held_out is None else "labelled documents",
        "labelled": len(labels),
        "embedder": embedder.name if embedder else "none",
        "_languages": languages,
        "_judges": [] if translates else taught,
    }
    if embedder is not usual:
        facts[SECOND] = LargeEnglishEmbedder.name
    if held_out is not None:
        facts["held_out"] = evaluate(
            taxonomy, labels[held_out.rows], held_out.labels, held_out.shortlist
        )
    if notice := _notice(labelled, held_out is not None):
        facts["notice"] = notice
    scores, accuracy = np.full(labels.shape, np.nan, np.float32), []
    if held_out:
        scores[held_out.rows] = held_out.scores
        accuracy = [label_accuracy(taxonomy, labels[held_out.rows], held_out.labels)]
    near = Resemblance.fit(taxonomy, sample, usual)
    fitted = zip(_FITTED, (classifier, classifier.decisions, near, Rows(scores)), strict=True)
    return dict(fitted), facts, as_declared(TAXONOMY_ACCURACY, accuracy).rows()


def _is_small(context: StudyContext, others: Iterable[str] = (), times: int = 1) -> bool:
    size = context.result("corpus_files").facts["_bytes"] + sum(len(t.encode()) for t in others)
    return size <= times * MOST_THOROUGH_BYTES


def _notice(labelled: Labelled, is_trained: bool) -> str:
    notes = []
    if unknown := labelled.unknown_ids:
        notes += [f"{len(unknown):,} labelled ids, such as '{unknown[0]}', are not in the corpus"]
    if len(labelled.labels) and not is_trained:
        notes += [
            f"training was skipped, as under {FEWEST_LABELLED} labelled documents tell a narrative"
        ]
    if is_trained and (~labelled.labels.any(axis=1)).sum() < FEWEST_WITH_NONE:
        notes += [f"under {FEWEST_WITH_NONE} documents are labelled none, so none is unreliable"]
    return "; ".join(notes)
