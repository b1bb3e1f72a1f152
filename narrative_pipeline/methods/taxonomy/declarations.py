"""The steps of a study with a taxonomy, and their checks."""

from narrative_pipeline.engine.gates import Check
from narrative_pipeline.engine.node import Node
from narrative_pipeline.engine.step import Method, NamedFile, Step
from narrative_pipeline.methods.taxonomy.settings import TaxonomySettings, TaxonomyStudy
from narrative_pipeline.study.declarations import CORPUS
from narrative_pipeline.study.readers.kinds import reader_kind

FOREIGN_SHARE = Check(
    "foreign_share",
    "Share of documents in a language that the classifier cannot judge",
    "Install the local extra, name a language model, or add examples in their language",
    "above",
    warn=0.02,
    fail=0.5,
)
UNCONFIRMED_SHARE = Check(
    "unconfirmed_share",
    "Share of shortlisted documents on which the language model failed",
    "They keep the classifier's labels; mend the cause and run again",
    "above",
    warn=0,
    fail=0.5,
)
UNEXPLAINED_SHARE = Check(
    "unexplained_share",
    "Share of explanations that the language model failed to write",
    "Their nearest sentences stand in; run again, or name a more capable model",
    "above",
    warn=0,
)


def taxonomy_settings(node: Node) -> TaxonomySettings:
    settings = node.study_as(TaxonomyStudy).taxonomy
    assert settings
    return settings


def confirming_model(node: Node) -> str | None:
    spec = taxonomy_settings(node).model or node.reader
    return None if spec == "none" else reader_kind(spec).model


def _model(node: Node) -> list[str | None]:
    return [confirming_model(node)]


STEPS = (
    Step(
        "taxonomy_scores",
        "The first stage: every document's score for every entry of the taxonomy.",
        "methods.taxonomy.steps.scores:taxonomy_scores",
        reads=CORPUS,
        files=lambda node: [NamedFile(name, "taxonomy") for name in taxonomy_settings(node).files],
        fitted_on=("corpus_files",),
        in_batches=True,
        fit_version=3,
    ),
    Step(
        "taxonomy_labels",
        "One row per document and label; a language model confirms the chosen documents'.",
        "methods.taxonomy.steps.labelling:taxonomy_labels",
        cost="methods.taxonomy.costs:confirming",
        reads=(*CORPUS, "selected_documents", "taxonomy_scores"),
        models=_model,
        checks=(FOREIGN_SHARE, UNCONFIRMED_SHARE),
        starts_spending=True,
        held=True,
    ),
    Step(
        "explanations",
        "One row per explained document: why it has its dominant narrative.",
        "methods.taxonomy.steps.labelling:explanations",
        cost="methods.taxonomy.costs:explaining",
        reads=(*CORPUS, "selected_documents", "taxonomy_scores", "taxonomy_labels"),
        models=_model,
        checks=(UNEXPLAINED_SHARE,),
        starts_spending=True,
        held=True,
    ),
    Step(
        "taxonomy_shares",
        "Each label's share by year and group, with intervals where a sample was checked.",
        "methods.taxonomy.steps.shares:taxonomy_shares",
        reads=(*CORPUS, "taxonomy_scores", "taxonomy_labels"),
        held=True,
    ),
)

METHOD = Method("taxonomy", TaxonomyStudy, STEPS, "methods.taxonomy.report:REPORT")
