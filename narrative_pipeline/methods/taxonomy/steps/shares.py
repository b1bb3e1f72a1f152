"""From labels to shares: corrected by people's labels, or else by a model's, or else counted."""

import numpy as np
import polars as pl

from narrative_pipeline.engine.rows import Rows
from narrative_pipeline.engine.step import Output
from narrative_pipeline.methods.taxonomy import tables
from narrative_pipeline.methods.taxonomy.random_labels import labelled_survey
from narrative_pipeline.methods.taxonomy.results import BY_CLASSIFIER, Labelling
from narrative_pipeline.methods.taxonomy.shares import (
    Survey,
    label_columns,
    label_counts,
    label_shares,
    narrative_estimands,
)
from narrative_pipeline.methods.taxonomy.steps.scores import FirstStage
from narrative_pipeline.store.frames import schema_of
from narrative_pipeline.store.tables.corpus import DOCUMENTS
from narrative_pipeline.store.tables.findings import TESTS
from narrative_pipeline.study.context import StudyContext
from narrative_pipeline.study.estimates import domains
from narrative_pipeline.study.estimates.estimands import MOST_UNREACHABLE
from narrative_pipeline.study.estimates.significance import contrast_tests, largest_test
from narrative_pipeline.study.estimates.tables import as_declared, study_metadata
from narrative_pipeline.study.estimates.variables import Sample


def taxonomy_shares(context: StudyContext) -> Output:
    first, labelling = FirstStage(context), context.load("taxonomy_labels", "labelling", Labelling)
    study, taxonomy, originals = context.node.study, first.taxonomy, context.originals
    metadata, speaker = study_metadata(context.scan(DOCUMENTS), study.compare, study.speaker)
    metadata = metadata.drop("document_id")
    days = domains.day_numbers(metadata)
    by_people = labelled_survey(taxonomy, first.scores, first.given, originals, days)
    survey = by_people or _confirmed_survey(context, first, labelling)
    output = Output(facts={"documents_in": len(metadata), "documents_out": len(metadata)})
    if survey:
        output.facts["corrected_by"] = tables.PEOPLE if by_people else tables.MODEL
    sources = originals if survey else np.arange(len(metadata))
    for table, within in (
        (tables.TAXONOMY_SHARES, domains.years_and_groups(metadata, study.compare, sources)),
        (tables.TAXONOMY_SHARES_BY_PERIOD, domains.periods(metadata, sources)),
        (
            tables.TAXONOMY_SHARES_BY_PERIOD_AND_GROUP,
            domains.periods_and_groups(metadata, study.compare, sources),
        ),
    ):
        frames = []
        if len(within.labels) and survey:
            frames = label_shares(taxonomy, survey, within)
        elif len(within.labels):
            frames = label_counts(taxonomy, labelling.labels, within)
        read = (within.members.T @ (labelling.decided_by != BY_CLASSIFIER)).astype(int)
        output.tables[table] = as_declared(
            table, [f.with_columns(documents_read=read) for f in frames]
        )

    tests = [*largest_test(narrative_estimands(taxonomy, survey), originals)] if survey else []
    left_out = float(np.mean(survey.sample.inclusion[originals] == 0)) if survey else 1.0
    if survey and left_out:
        output.facts["not_sampled"] = round(left_out * len(metadata))
    # A trained classifier's counts may be off, but they can show that documents differ.
    if left_out > MOST_UNREACHABLE and "held_out" in first.result.facts:
        survey, output.facts["tested_by"] = _counted_survey(first, labelling), tables.CLASSIFIER
    if survey:
        estimands = narrative_estimands(taxonomy, survey)
        tests += contrast_tests(estimands, metadata, originals, study.compare, speaker)
    output.tables[TESTS] = pl.DataFrame(tests, schema_of(TESTS))
    return output


def _confirmed_survey(
    context: StudyContext, first: FirstStage, labelling: Labelling
) -> Survey | None:
    if "settled" not in context.result("taxonomy_labels").objects:
        return None
    settled, inclusion, failed = (
        context.load("taxonomy_labels", name, Rows).values
        for name in ("settled", "inclusion", "failed")
    )
    foreseen = Labelling.by_classifier(first.taxonomy, first.decisions, first.scores).labels
    # Scores from definitions alone are not calibrated, and labels alone admit no doubt.
    labels, scores = (label_columns(first.taxonomy, part) for part in (foreseen, first.scores))
    sample = Sample(settled, labelling.labels[settled], inclusion, failed)
    return Survey((labels + scores) / 2, sample)


def _counted_survey(first: FirstStage, labelling: Labelling) -> Survey:
    """Only the classifier's own labels, as a mix with people's would differ where those lie."""
    is_own = labelling.decided_by == BY_CLASSIFIER
    rows = np.flatnonzero(is_own)
    sample = Sample(rows, labelling.labels[rows], is_own.astype(float))
    return Survey(label_columns(first.taxonomy, labelling.labels), sample)
