"""Progress bars on standard error, drawn only on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

console = Console(stderr=True, highlight=False, markup=False, soft_wrap=True)
_drawing = Lock()


def say(message: str) -> None:
    console.print(message)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a bar, and give the function that advances it by a number of items."""
    # A bar within another would only flicker.
    if not console.is_terminal or not _drawing.acquire(blocking=False):
        yield lambda done: None
        return
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    try:
        with Progress(*columns, console=console, transient=True) as bar:
            task = bar.add_task(label, total=total)
            yield lambda done: bar.advance(task, done)
    finally:
        _drawing.release()
