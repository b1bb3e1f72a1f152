"""Running stages as Dagster runs in this process, so that the UI has their history."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from narrative_pipeline.orchestration.assets import DIRECT_RUN, asset_key
from narrative_pipeline.orchestration.definitions import JOB, build_definitions
from narrative_pipeline.orchestration.instance import dagster_home
from narrative_pipeline.orchestration.partitions import range_tags, register_cells
from narrative_pipeline.steps.graph import Graph
from narrative_pipeline.steps.planning import Stage

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class StepCrashed(RuntimeError):
    """A step failed for a reason that is not the user's to mend."""


class Runner:
    def __init__(self, graph: Graph, instance: dg.DagsterInstance) -> None:
        self.graph = graph
        self.instance = instance
        self.job = build_definitions(graph).resolve_job_def(JOB)

    def run(self, stage: Stage) -> dict[str, str]:
        """Run a stage, and return the message of each step that failed, by its key."""
        ranges: list[dict[str, str]] = [{}]
        if stage.cells:
            cells = self.graph.cells(self.graph.store.manifest())
            register_cells(self.instance, cells)
            ranges = range_tags(stage.cells, cells)
        failures: dict[str, str] = {}
        for tags in ranges:
            result = self.job.execute_in_process(
                run_config=_QUIET,
                instance=self.instance,
                asset_selection=[asset_key(node) for node in stage.nodes],
                tags={DIRECT_RUN: "true", **tags},
                raise_on_error=False,
            )
            failures |= self._failures(stage, result)
        return failures

    def _failures(self, stage: Stage, result: dg.ExecuteInProcessResult) -> dict[str, str]:
        keys = {asset_key(node).to_python_identifier(): node.key for node in stage.nodes}
        failures = {}
        for event in result.get_step_failure_events():
            key, failure = keys[str(event.step_key)], event.step_failure_data
            if failure.user_failure_data:
                failures[key] = str(failure.user_failure_data.description)
            elif failure.error and failure.error.cls_name == "DagsterExecutionInterruptedError":
                raise KeyboardInterrupt
            else:
                raise StepCrashed(f"{key} failed:\n{failure.error and failure.error.to_string()}")
        if not result.success and not failures:
            raise KeyboardInterrupt
        return failures


@contextmanager
def open_runner(graph: Graph) -> Iterator[Runner]:
    """The caller holds the project's run lock."""
    with dg.DagsterInstance.from_config(str(dagster_home(graph.store))) as instance:
        unfinished = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED]
        for run in instance.get_runs(dg.RunsFilter(statuses=unfinished, tags={DIRECT_RUN: "true"})):
            instance.report_run_failed(run, "The process was killed; a later run took over.")
        yield Runner(graph, instance)
