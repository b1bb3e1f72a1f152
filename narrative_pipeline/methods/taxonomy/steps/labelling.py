"""From the first stage's scores to labels, explanations and shares."""

from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl

from narrative_pipeline.engine.gates import Check
from narrative_pipeline.engine.rows import Rows, runs
from narrative_pipeline.engine.step import Output
from narrative_pipeline.llm.messages import Failure
from narrative_pipeline.methods.taxonomy import declarations as declared
from narrative_pipeline.methods.taxonomy import explaining, tables
from narrative_pipeline.methods.taxonomy.confirming import Confirmer, tasks_for
from narrative_pipeline.methods.taxonomy.first_stage.resemblance import Resemblance
from narrative_pipeline.methods.taxonomy.results import BY_CLASSIFIER, BY_MODEL, BY_USER, Labelling
from narrative_pipeline.methods.taxonomy.steps.scores import FirstStage
from narrative_pipeline.store.frames import schema_of
from narrative_pipeline.study.context import StudyContext
from narrative_pipeline.study.measures import commonest, left_undone
from narrative_pipeline.study.sampling.design import Design

_EXPLAINED_AT_ONCE, MOST_EXPLAINED = 500, 15_000


def taxonomy_labels(context: StudyContext) -> Output:
    first, ids, originals = FirstStage(context), context.column("document_id"), context.originals
    taxonomy, scores, (given, labels, *_) = first.taxonomy, first.scores, first.given
    labelling = Labelling.by_classifier(taxonomy, first.decisions, scores)
    labelling.decide(originals[given], labels, scores[given], taxonomy)
    labelling.decided_by[originals[given]] = BY_USER
    output = Output(facts={"documents_in": len(ids)})
    if spec := declared.confirming_model(context.node):
        _confirm(context, spec, first, labelling, output)
    else:
        output.measures[declared.FOREIGN_SHARE] = float(first.is_foreign.mean())
    labelling = labelling.take(originals)
    labelling.decide(given, labels, scores[given], taxonomy)
    output.tables[tables.TAXONOMY_LABELS] = labelling.table(ids, taxonomy, scores)
    output.objects["labelling"] = labelling
    output.facts["documents_out"] = int((labelling.dominant >= 0).sum())
    return output


def _confirm(
    context: StudyContext, spec: str, first: FirstStage, labelling: Labelling, output: Output
) -> None:
    taxonomy, ids = first.taxonomy, context.column("document_id")
    design = context.load("selected_documents", "design", Design)
    shortlist = taxonomy.of_narratives(first.shortlist(slice(None)))
    is_open = shortlist.any(axis=1) & (labelling.decided_by == BY_CLASSIFIER)
    drawn = context.originals[design.drawn]
    asked = np.array(list(dict.fromkeys(drawn[is_open[drawn]])), np.intp)
    tasks = tasks_for(context.documents_named(ids.gather(asked)), shortlist[asked])
    confirmed = Confirmer(context.language_model(spec), taxonomy).confirm(tasks)
    rows = context.rows_of(pl.Series(list(confirmed.leaves), dtype=pl.String))
    labelling.labels[rows], labelling.decided_by[rows] = False, BY_MODEL
    for row, leaves in zip(rows, confirmed.leaves.values(), strict=True):
        labelling.labels[row, leaves] = True
        labelling.dominant[row] = taxonomy.parents[leaves[0]] if leaves else -1
    # A document with no candidate would end as it stands, so it is known without being drawn.
    failed = context.rows_of(pl.Series(list(confirmed.failures), dtype=pl.String))
    response = (len(rows) + len(failed)) / len(asked) if len(asked) else 1.0
    inclusion = np.where(is_open, design.inclusion_probabilities() * response, 1.0)
    if len(rows) or not is_open.any():
        output.objects |= {"inclusion": Rows(inclusion), "failed": Rows(failed)}
        output.objects["settled"] = Rows(np.union1d(np.flatnonzero(~is_open), rows))
    output.facts |= {"model": spec, "shortlisted": int(is_open.sum()), "confirmed": len(rows)}
    failures = confirmed.failures.values()
    _account(output, declared.UNCONFIRMED_SHARE, failures, len(asked), confirmed.stopped)


def _account(
    output: Output, check: Check, failures: Collection[Failure], asked: int, stopped: str | None
) -> None:
    output.measures[check] = len(failures) / max(asked, 1)
    output.details[check] = commonest([failure.reason for failure in failures])
    output.unfinished = left_undone(stopped, (failure.will_retry for failure in failures))
    if stopped:
        output.facts["stopped"] = stopped


def explanations(context: StudyContext) -> Output:
    first, labelling = FirstStage(context), context.load("taxonomy_labels", "labelling", Labelling)
    taxonomy, spec = first.taxonomy, declared.confirming_model(context.node)
    drawn = context.load("selected_documents", "design", Design).drawn
    is_decided = (labelling.dominant >= 0) & (labelling.decided_by != BY_CLASSIFIER)
    for_model = drawn[is_decided[drawn]] if spec else drawn[:0]
    surest = _surest(context, labelling, first)
    rows = np.append(for_model, surest[~np.isin(surest, for_model)])
    documents = context.stored_documents().take(rows)
    named = zip(rows, documents["document_id", "text", "language"].rows(), strict=True)
    cases = [
        explaining.Case(id_, text, language, labelling.dominant_leaves(row, taxonomy))
        for row, (id_, text, language) in named
    ]
    near, spans = context.load("taxonomy_scores", "near", Resemblance), []
    # Embedding sentences is slow, so past the study's `documents` they are picked by words alone.
    embedded = len(for_model) + context.node.study.documents
    for part, embedder in ((cases[:embedded], first.embedder), (cases[embedded:], None)):
        for start in range(0, len(part), _EXPLAINED_AT_ONCE):
            some = part[start : start + _EXPLAINED_AT_ONCE]
            spans += explaining.retrieve(some, taxonomy, near, embedder)
    output = Output(facts={"documents_in": int((labelling.dominant >= 0).sum())})
    written, count = explaining.Written(), len(for_model)
    if spec:
        model = context.language_model(spec)
        written = explaining.write(model, taxonomy, cases[:count], spans[:count])
        failures = written.failures.values()
        _account(output, declared.UNEXPLAINED_SHARE, failures, count, written.stopped)
    explained: list[tuple[Any, ...]] = []
    quotes = []
    for case, own in zip(cases, spans, strict=True):
        id_, leaves = case.document_id, [taxonomy.leaves[at] for at in case.leaves]
        found = written.explanations.get(id_) or explaining.extract(case, own)
        subs = [leaf.sub_narrative for leaf in leaves if leaf.sub_narrative]
        author = spec if id_ in written.explanations else None
        explained.append((id_, leaves[0].narrative, subs, found.text, author))
        quotes += [(id_, n, case.text[a:b], a, b) for n, (a, b) in enumerate(found.quotes, 1)]
    for table, content in ((tables.EXPLANATIONS, explained), (tables.EXPLANATION_QUOTES, quotes)):
        frame = pl.DataFrame(content, schema_of(table), orient="row")
        output.tables[table] = frame.sort("document_id", maintain_order=True)
    output.facts["documents_out"] = len(cases)
    return output


def _surest(context: StudyContext, labelling: Labelling, first: FirstStage) -> np.ndarray:
    """The originals that tell a narrative, the surest of each narrative in turn."""
    parts = zip(first.stored, runs(first.stored.sizes), strict=True)
    best = np.concatenate([(own.values * labelling.labels[at]).max(axis=1) for own, at in parts])
    is_original = context.originals == np.arange(context.size)
    rows = np.flatnonzero(is_original & (labelling.dominant >= 0))
    told = {"row": rows, "narrative": labelling.dominant[rows], "score": best[rows].astype("f")}
    turn = pl.col("score").rank("ordinal", descending=True).over("narrative")
    return pl.DataFrame(told).sort(turn, "row")["row"].head(MOST_EXPLAINED).to_numpy()
