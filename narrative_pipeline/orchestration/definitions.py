"""A project as Dagster definitions."""

from pathlib import Path

import dagster as dg

from narrative_pipeline.orchestration.assets import build_asset
from narrative_pipeline.orchestration.sensors import build_automation
from narrative_pipeline.steps.graph import Graph

JOB = "narratives"


def build_definitions(project: str | Path | Graph) -> dg.Definitions:
    """A project's assets, checks, job, sensors and schedule, to load or to merge with others."""
    graph = project if isinstance(project, Graph) else Graph(Path(project))
    assets = [build_asset(node) for node in graph.nodes.values()]
    job = dg.define_asset_job(
        JOB,
        selection=assets,
        description="Brings the selected assets up to date.",
        # The steps use every core themselves, and a process for each costs seconds.
        executor_def=dg.in_process_executor,
    )
    sensors, schedules = build_automation(graph.store.root, job)
    return dg.Definitions(assets=assets, jobs=[job], sensors=sensors, schedules=schedules)
