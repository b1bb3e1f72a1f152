"""Having the chosen documents' roles read, and merging the names of their actors."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from narrative_pipeline.engine.step import Output
from narrative_pipeline.errors import UserError
from narrative_pipeline.methods.actants import declarations as declared
from narrative_pipeline.methods.actants.actor_list import read_actors, write_actors
from narrative_pipeline.methods.actants.declarations import actant_settings, role_reader
from narrative_pipeline.methods.actants.labels import Labels
from narrative_pipeline.methods.actants.names import merge_names, rename
from narrative_pipeline.methods.actants.roles import ROLES, by_role
from narrative_pipeline.methods.actants.settings import actor_file
from narrative_pipeline.methods.actants.table_reader import TableCaster
from narrative_pipeline.methods.actants.tables import ACTANTS, FAILED_ACTANTS
from narrative_pipeline.progress import say
from narrative_pipeline.store.frames import schema_of
from narrative_pipeline.store.tables.study import SELECTED_DOCUMENTS
from narrative_pipeline.study import checks
from narrative_pipeline.study.context import StudyContext
from narrative_pipeline.study.measures import commonest, left_undone

if TYPE_CHECKING:
    from narrative_pipeline.methods.actants.model_reader import ModelCaster

# A map is drawn afresh once the documents that it could have had outnumber this share of it.
OVERLOOKED = 0.25


def open_caster(context: StudyContext) -> TableCaster | ModelCaster:
    node = context.node
    if name := role_reader(node).table:
        return TableCaster(node.path(name))
    from narrative_pipeline.methods.actants.model_reader import ModelCaster

    name = actant_settings(node).labels
    labels = Labels.read(node.path(name)) if name else None
    return ModelCaster(context.language_model(role_reader(node).spec), node.study.interest, labels)


def in_table(context: StudyContext) -> np.ndarray | None:
    """Where the roles come from a table, the documents that it has a row for."""
    if not role_reader(context.node).table:
        return None
    caster = open_caster(context)
    assert isinstance(caster, TableCaster)
    return caster.covers(context.column("document_id")).to_numpy()


def read_shard(context: StudyContext, shard: slice) -> None:
    if not role_reader(context.node).table:
        chosen = context.table(SELECTED_DOCUMENTS)["document_id"][shard]
        open_caster(context).read(context.documents_named(chosen))


def actant_roles(context: StudyContext) -> Output:
    chosen = context.table(SELECTED_DOCUMENTS)["document_id"]
    # Whether the map is drawn again is decided by the roles, whoever read them.
    with context.apart_from_fit():
        caster, reader = open_caster(context), role_reader(context.node).spec
        casting = caster.read(context.documents_named(chosen))
        notice = _left_out(context, caster, len(chosen), len(casting.casts))
    casts = casting.casts.sort("document_id")
    if casting.stopped and casts.is_empty():
        raise UserError(casting.stopped)
    failures = pl.DataFrame(list(map(asdict, casting.failures)), schema_of(FAILED_ACTANTS))
    quoted, found = (sum(casts[f"{r}_{part}"].count() for r in ROLES) for part in ("quote", "end"))
    with_roles = casts.filter(pl.any_horizontal(pl.col(ROLES).is_not_null()))
    facts = {
        "documents_in": len(chosen),
        "documents_out": len(casts),
        "failed": len(failures),
        "reader": reader,
    }
    if casting.stopped:
        facts["stopped"] = casting.stopped
    if notice:
        facts["notice"] = notice
    return Output(
        {FAILED_ACTANTS: failures.sort("document_id")},
        {"casts": casts},
        facts=facts,
        measures={
            declared.FAILED_CASTS: len(failures) / max(len(chosen), 1),
            declared.UNSUPPORTED_ROLES: 1 - found / quoted if quoted else None,
            checks.READ_SHARE: len(casts) / len(chosen) if casting.stopped else None,
            declared.CAST_DOCUMENTS: len(with_roles),
        },
        details={declared.FAILED_CASTS: commonest(failures["reason"])},
        refitted=_changes_the_map(context, casts),
        unfinished=left_undone(casting.stopped, (one.will_retry for one in casting.failures)),
    )


def _left_out(context: StudyContext, caster: object, chosen: int, read: int) -> str | None:
    """What a user who expected more documents on the map needs to know."""
    study = context.node.study
    more = "reads_per_arrival" if chosen < study.documents else "documents"
    if not isinstance(caster, TableCaster):
        waiting = context.result("selected_documents").facts["_left"]
        if not waiting or study.interest:
            return None
        return f"{waiting:,} documents were not chosen, and are not on the map: raise {more}:"
    covered = int(caster.covers(context.column("document_id")).sum())
    reasons = {
        "chosen documents have no row": chosen - read,
        f"rows were not chosen (raise {more}: to add them)": covered - read,
        "rows have an id that is no document's": len(caster.rows) - covered,
    }
    counts = [f"{count:,} {reason}" for reason, count in reasons.items() if count > 0]
    return f"In {caster.path.name}, {'; '.join(counts)}" if counts else None


def _changes_the_map(context: StudyContext, casts: pl.DataFrame) -> bool:
    """Whether roles were changed, or read for many documents that were there all along."""
    if not context.kept:
        return True
    update, earlier = context.update_of(context.kept), context.frame(context.kept, "casts")
    before, now = update.unchanged(earlier), update.unchanged(casts)
    again = now.join(before, on="document_id", how="semi", maintain_order="left")
    return not again.equals(before) or len(now) - len(again) > OVERLOOKED * len(earlier)


def actants(context: StudyContext) -> Output:
    node, mentions = context.node, context.frame("actant_roles", "casts")
    path = node.path(actor_file(node.study_name))
    is_new = not path.exists()
    actors = merge_names(mentions, None if is_new else read_actors(path))
    if is_new:
        write_actors(path, actors)
        say(f"Wrote the actors' names to {path}: correct any wrong merge there")
    casts = rename(mentions, actors)
    return Output(
        {ACTANTS: by_role(casts, mentions)},
        {"casts": casts.select("document_id", "action", *ROLES, pl.selectors.ends_with("_kind"))},
        facts={"names": len(actors), "actors": actors["actor"].n_unique()},
        wrote=actor_file(node.study_name) if is_new else None,
    )
