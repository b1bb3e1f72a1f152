"""Commands that look at a project and change nothing."""

from itertools import chain
from typing import Annotated

import typer

from narrative_pipeline.cli.options import HERE, Folder, Format
from narrative_pipeline.cli.output import show, show_rows
from narrative_pipeline.project import Project


def sql(
    query: Annotated[str, typer.Argument(help="A DuckDB query.")],
    folder: Folder = HERE,
    format: Format = "table",
) -> None:
    """Query the project's tables."""
    with Project(folder).connection(query) as connection:
        cursor = connection.execute(query)
        rows = chain.from_iterable(iter(lambda: cursor.fetchmany(2048), []))
        show_rows([column[0] for column in cursor.description], rows, format)


def status(folder: Folder = HERE) -> None:
    """Show documents in and out of each step, checks, failures and money spent."""
    standing = Project(folder).status()
    rows, notes = [], []
    for step in standing.steps:
        unmet = [check for check in step.checks if not check["passed"]]
        checks = (
            f"{len(step.checks) - len(unmet)} of {len(step.checks)} pass" if step.checks else ""
        )
        rows.append((step.asset, step.state, step.documents_in, step.documents_out, checks))
        messages = [f"[{c['name']}] {c['description']}" for c in unmet if not c["blocking"]]
        notes += [f"{step.asset}: {note}" for note in [*messages, step.message] if note]
    show_rows(["asset", "state", "documents in", "out", "checks"], rows)
    show()
    for note in filter(None, [standing.problem, *notes]):
        show(note)
    calls, tokens, usd = (standing.spent.get(name, 0) for name in ("calls", "tokens", "usd"))
    show(f"Spent ${usd:,.2f} of ${standing.budget_usd:,.2f}: {calls:,} calls, {tokens:,} tokens")
