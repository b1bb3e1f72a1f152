"""Keeping a project current while the daemon runs."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg
from dagster._utils.schedules import is_valid_cron_schedule
from filelock import Timeout

from narrative_pipeline.corpus.sources import source_files
from narrative_pipeline.digest import digest
from narrative_pipeline.errors import UserError
from narrative_pipeline.orchestration.assets import DIRECT_RUN, stage_assets
from narrative_pipeline.orchestration.partitions import register_cells, stage_tags
from narrative_pipeline.steps.graph import Graph
from narrative_pipeline.steps.planning import Stage, next_stage, unattended_nodes

TICK_SECONDS = 5
# A run that holds no step's lock this long after its last sign of life was killed.
_STARTUP_SECONDS = 300
_LIVE = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
]


def build_automation(
    root: Path, job: Any, cron: str
) -> tuple[list[dg.SensorDefinition], list[Any]]:
    if not is_valid_cron_schedule(cron):
        raise UserError(
            f"schedule: '{cron}' is not a cron expression; write one such as '0 3 * * *'"
        )
    sensor = {
        "job": job,
        "minimum_interval_seconds": TICK_SECONDS,
        "default_status": dg.DefaultSensorStatus.RUNNING,
    }

    @dg.sensor(**sensor)
    def new_documents(context: dg.SensorEvaluationContext) -> Iterator[Any]:
        """Takes in new, changed and removed files, and scores them by the existing fits."""
        yield from _tick(context, root, job.name, rounds=False)

    @dg.sensor(**sensor)
    def active_learning(context: dg.SensorEvaluationContext) -> Iterator[Any]:
        """Has the documents whose predictions are least sure read, round by round."""
        yield from _tick(context, root, job.name, rounds=True)

    @dg.schedule(job=job, cron_schedule=cron, default_status=dg.DefaultScheduleStatus.RUNNING)
    def nightly_backfill(context: dg.ScheduleEvaluationContext) -> Iterator[Any]:
        """Backfills the years that are missing, and takes up what failed or was left unfinished."""
        try:
            graph = Graph(root)
            stage = _free_stage(graph, context.instance, job.name, retry=True)
        except UserError as error:
            yield dg.SkipReason(str(error))
        else:
            yield from _requests(graph, stage, context.instance)

    return [new_documents, active_learning], [nightly_backfill]


def _tick(context: dg.SensorEvaluationContext, root: Path, job: str, rounds: bool) -> Iterator[Any]:
    try:
        graph = Graph(root)
        stage = _free_stage(graph, context.instance, job, retry=False)
    except UserError as error:
        yield dg.SkipReason(str(error))
        return
    if stage is None or stage.is_round != rounds:
        yield dg.SkipReason("Nothing for this sensor to do")
        return
    manifest = graph.store.manifest()
    state = digest([(node.key, node.state(manifest)) for node in stage.nodes], stage.cells)
    tried, _, attempts = (context.cursor or "").partition(" ")
    attempt = int(attempts) + 1 if tried == state else 1
    if attempt > 3:
        yield dg.SkipReason("The same work failed three times; the nightly backfill tries again")
        return
    context.update_cursor(f"{state} {attempt}")
    yield from _requests(graph, stage, context.instance)


def _free_stage(graph: Graph, instance: dg.DagsterInstance, job: str, retry: bool) -> Stage | None:
    """The next stage, unless something is running already."""
    # A file that is still being written would look like documents that were removed.
    files = source_files(graph.settings.corpus_alone, graph.store.root)
    if any(abs(time.time() - path.stat().st_mtime) < TICK_SECONDS for path in files):
        raise UserError("A file of the corpus has just changed: waiting for it to be complete")
    try:
        with (lock := graph.store.lock("run")).acquire(blocking=False):
            if graph.store.is_busy(holding=lock):
                return None
            for record in instance.get_run_records(dg.RunsFilter(statuses=_LIVE)):
                run, age = record.dagster_run, time.time() - record.update_timestamp.timestamp()
                ours = run.job_name in (job, "__ASSET_JOB") and DIRECT_RUN not in run.tags
                if ours and age < _STARTUP_SECONDS:
                    return None
            # A new Dagster instance may meet a project that is current already.
            register_cells(instance, graph.cells(graph.store.manifest()))
            return next_stage(graph, unattended_nodes(graph, retry), graph.nodes if retry else ())
    except Timeout:
        return None


def _requests(graph: Graph, stage: Stage | None, instance: dg.DagsterInstance) -> Iterator[Any]:
    if stage is None:
        yield dg.SkipReason("Everything is up to date, or a run is under way")
        return
    for tags in stage_tags(graph, stage, instance):
        yield dg.RunRequest(asset_selection=list(stage_assets(stage)), tags=tags)
