"""Commands that create and run a project."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from narrative_pipeline.cli.options import HERE, Folder, OnlyStudy
from narrative_pipeline.cli.output import show
from narrative_pipeline.layout import CONFIG_NAME
from narrative_pipeline.project import Project

STOPPED_AT_BUDGET = 3


def demo(folder: Folder = Path("demo")) -> None:
    """Create the example project, on tariffs in the State of the Union addresses, and run it."""
    from narrative_pipeline.scaffold import create_demo

    run(create_demo(folder))


def init(
    corpus: Annotated[str, typer.Option(help="A file, a folder or a glob of documents.")],
    folder: Folder = HERE,
    interest: Annotated[str | None, typer.Option(help="The subject, in a few words.")] = None,
) -> None:
    """Look at a corpus, and write a narratives.yaml that fits it."""
    from narrative_pipeline.scaffold import create_project

    for finding in create_project(folder, corpus, interest):
        show(finding)
    show(f"Wrote {folder / CONFIG_NAME}. Look it over, then: narratives run {folder}")


def run(
    folder: Folder = HERE,
    study: OnlyStudy = None,
    until: Annotated[str | None, typer.Option(help="Stop after this asset.")] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Fit topics and narratives again, on today's corpus.")
    ] = False,
) -> None:
    """Materialize what is out of date, and print the findings."""
    from narrative_pipeline.progress import say

    result = Project(folder).run(study, until, refit)
    if not result.ran:
        say("Everything is up to date.")
    for warning in result.warnings:
        say(f"Note: {warning}")
    for name, findings in result.findings.items():
        show(f"\n{name}")
        for finding in findings:
            show(f"- {finding}")
        show(f"Report: {result.reports[name]}")
    if result.stopped:
        say(result.stopped)
        raise typer.Exit(STOPPED_AT_BUDGET)


def ui(folder: Folder = HERE, port: Annotated[int, typer.Option(min=1, max=65535)] = 3000) -> None:
    """Open Dagster's UI and daemon on this project, at localhost."""
    from narrative_pipeline.orchestration.instance import dagster_home

    store = Project(folder).graph().store
    home = dagster_home(store)
    variables = {"DAGSTER_HOME": str(home), "NARRATIVES_PROJECT": str(store.root)}
    command = [sys.executable, "-m", "dagster", "dev", "--host", "127.0.0.1", "--port", str(port)]
    command += [
        "--module-name",
        "narrative_pipeline.orchestration.workspace",
        "--log-level",
        "warning",
    ]
    show(f"Starting at http://127.0.0.1:{port}; Ctrl-C stops it")
    sys.stdout.flush()
    # Started in the project, Dagster would import the project's own files ahead of the library.
    os.chdir(home)
    if os.name == "posix":
        os.execve(sys.executable, command, os.environ | variables)
    raise typer.Exit(subprocess.call(command, env=os.environ | variables))
