"""Shares with intervals, checked against trusted answers and corrected by them."""

from dataclasses import replace
from operator import attrgetter

import numpy as np
import polars as pl

from narrative_pipeline.corpus.indexed import originals
from narrative_pipeline.engine.rows import Batched
from narrative_pipeline.engine.step import Output
from narrative_pipeline.errors import UserError
from narrative_pipeline.methods.narratives import checks
from narrative_pipeline.methods.narratives.as_read import as_read, doubt_left
from narrative_pipeline.methods.narratives.context import NarrativeContext
from narrative_pipeline.methods.narratives.steps.reading import open_reader
from narrative_pipeline.models.narratives import NarrativeModel
from narrative_pipeline.models.narratives.tree import ReadShares
from narrative_pipeline.store.tables.corpus import DOCUMENTS
from narrative_pipeline.store.tables.estimates import AGREEMENT, CONFUSION
from narrative_pipeline.store.tables.study import ANSWERS, DOCUMENT_RELEVANCE, FAILED_ANSWERS
from narrative_pipeline.study.answers import MISSING, encode_answers
from narrative_pipeline.study.estimates.domains import day_numbers
from narrative_pipeline.study.estimates.misreading import Misreading
from narrative_pipeline.study.estimates.precision import stored_precision
from narrative_pipeline.study.estimates.tables import as_declared, estimate, study_metadata
from narrative_pipeline.study.estimates.thinning import Thinning
from narrative_pipeline.study.estimates.variables import Sample, Samples
from narrative_pipeline.study.extrapolation import Prediction
from narrative_pipeline.study.questions import answer_counts
from narrative_pipeline.study.readers.kinds import reader_kind
from narrative_pipeline.study.sampling.design import Design
from narrative_pipeline.study.validation.agreement import (
    agreement_table,
    confusion_table,
    consensus,
)
from narrative_pipeline.study.validation.coded import read_coded
from narrative_pipeline.study.validation.correction import apart_from_sheet, trusted_sample

MOST_EXTRA_READS = 200  # or the study's own limit, if that is higher


def estimates(context: NarrativeContext) -> Output:
    study = context.study
    ids, codes = context.codes(context.table(ANSWERS))
    rows = context.rows_of(ids)
    design = context.load("selected_documents", "design", Design)
    failed = np.setdiff1d(context.rows_of(context.table(FAILED_ANSWERS)["document_id"]), rows)
    tried = design.inclusion_probabilities(np.append(rows, failed))
    passages = _from_passages(context, ids)
    read, trusted = Sample(rows, codes, tried, failed, passages), None
    prediction = context.by_document("icl_predictions", "prediction", Prediction)
    output = Output(
        {table: as_declared(table, []) for table in (AGREEMENT, CONFUSION)},
        facts={"documents_in": len(rows), "documents_out": context.size, "notes": []},
    )
    if passages:
        cut = (passages[0] != MISSING).any(axis=1)
        output.facts["notes"].append(
            f"The reader was given only the passages on the subject of {cut.sum():,} documents. A "
            f"random {(cut & passages[1]).sum():,} of them were then read whole, and the estimates "
            "allow for what that changed"
        )
    # For the review page: how narrow the intervals would be if the reader were right.
    sizes, sources = answer_counts(context.questions), context.originals
    margin = stored_precision(design, rows, codes, sizes, prediction, sources)
    output.facts["_sampling_margin"] = round(min(margin, 1), 6)
    del design  # on ten million documents, it and the metadata each take half a gigabyte
    metadata, speaker = study_metadata(context.scan(DOCUMENTS), study.compare, study.speaker)
    if speaker:
        output.facts["speaker"] = speaker
    if study.validation:
        read, trusted = _validate(context, study.validation, metadata, prediction, read, output)
    model = context.load("narrative_model", "model", NarrativeModel)
    misreading = _misreading(context, output)
    output.objects["samples"] = samples = Samples(read, trusted, misreading)
    told = context.load("icl_predictions", "read", ReadShares)
    groups = metadata.select(list(dict.fromkeys(["year", *study.compare, "date"])))
    few = Thinning(sources, [read, trusted], groups)
    read, trusted, misreading = few.samples(samples)
    output.tables |= estimate(
        few.documents(metadata),
        context.questions,
        model,
        few.prediction(prediction),
        read,
        trusted,
        study.compare,
        speaker,
        misreading,
        few.told(told),
    )
    return output


def _misreading(context: NarrativeContext, output: Output) -> Misreading | None:
    if not (trials := reader_kind(context.node.reader).trials):
        return None
    on_subject = context.table(DOCUMENT_RELEVANCE)["relevance"].to_numpy()
    found = Misreading.as_in(trials, on_subject)
    found = found.given_agreement(output.measures.get(checks.AGREEMENT))
    output.facts["_doubt_left"] = left = doubt_left(context)
    found = found.scaled(left**0.5)
    output.facts["reader_error"] = round(found.bias, 3)
    return found if left else None


def _from_passages(
    context: NarrativeContext, ids: pl.Series
) -> tuple[np.ndarray, np.ndarray] | None:
    answers = context.table(ANSWERS).drop_nulls("passage_answer")
    if answers.is_empty():
        return None
    codes = encode_answers(answers.with_columns(answer="passage_answer"), ids, context.questions)
    return codes, ids.is_in(answers.filter("read_whole")["document_id"].implode()).to_numpy()


def _validate(
    context: NarrativeContext,
    name: str,
    metadata: pl.DataFrame,
    prediction: Batched[Prediction],
    read: Sample,
    output: Output,
) -> tuple[Sample, Sample | None]:
    """Add the agreement to the output, and give the samples that the estimates should use."""
    questions = context.questions
    coded = read_coded(context.node.path(name), questions, metadata)
    was_read = np.isin(coded.rows, read.rows)
    reader = np.full((len(coded.rows), len(questions)), MISSING, np.int8)
    uncorrected = replace(read, codes=context.codes(as_read(context))[1])
    reader[was_read] = uncorrected.codes_of(coded.rows[was_read])
    if not was_read.all():
        reader[~was_read] = _read_more(context, coded.rows[~was_read], output)
    agreed = consensus(coded.coders, questions)
    agreement = agreement_table(reader, coded.coders, questions)
    output.tables |= {AGREEMENT: agreement, CONFUSION: confusion_table(reader, agreed, questions)}
    if ((reader != MISSING) & (agreed != MISSING)).any():
        output.measures[checks.AGREEMENT] = agreement["kappa"][0]
    read = apart_from_sheet(read, uncorrected.codes, coded.rows)
    read, trusted, note = trusted_sample(
        read,
        coded.rows,
        reader,
        agreed,
        coded.draw_probabilities,
        originals(metadata, read.rows),
        np.column_stack(
            [np.concatenate([one.salience for one in prediction]), day_numbers(metadata)]
        ),
    )
    output.facts |= {"validated": len(coded.rows), "coders": len(coded.coders)}
    output.facts["notes"].append(note)
    if unknown := coded.unknown_ids:
        output.facts["notes"].append(
            f"{len(unknown)} ids in {name}, such as '{unknown[0]}', are not in the corpus"
        )
    return read, trusted


def _read_more(context: NarrativeContext, rows: np.ndarray, output: Output) -> np.ndarray:
    """The reader's codes for validated documents that were not drawn. They train nothing."""
    ids = context.column("document_id").gather(rows)
    allowed = max(context.study.documents, MOST_EXTRA_READS)
    if len(ids) > allowed and not reader_kind(context.node.reader).table:
        raise UserError(
            f"validation: names {len(ids):,} documents that were not read, and the reader would "
            f"have to answer them all: keep a random {allowed:,}, or raise documents:"
        )
    reading = open_reader(context).read(context.documents_named(ids), context.questions)
    output.facts["read_for_validation"] = len({answer.document_id for answer in reading.answers})
    output.unfinished = reading.stopped
    names = ["document_id", "question_id", "answer"]
    answers = pl.DataFrame(
        list(map(attrgetter(*names), reading.answers)),
        dict.fromkeys(names, pl.String),
        orient="row",
    )
    return encode_answers(answers, ids, context.questions)
