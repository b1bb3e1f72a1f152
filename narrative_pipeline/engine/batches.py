"""Work on every document, a batch at a time. On a cluster, each batch goes to whoever is free."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock, Timeout

from narrative_pipeline.digest import digest
from narrative_pipeline.engine.reads import Reads
from narrative_pipeline.engine.rows import MOST_THREADS, Batched, Stored, runs
from narrative_pipeline.engine.step import Output
from narrative_pipeline.engine.storing import store_objects, store_tables
from narrative_pipeline.models.kernels.threads import in_threads
from narrative_pipeline.models.saving import Saveable
from narrative_pipeline.progress import progress
from narrative_pipeline.store.files import replacing
from narrative_pipeline.store.manifest import STORED_NAME, batch_name

Value = TypeVar("Value")


@dataclass
class _Done(Saveable, saved_as="WorkDone"):
    value: Any
    reads: dict[str, str]
    side_reads: dict[str, str]


def batches_in(output: Output, name: str, kind: type[Stored]) -> Batched[Stored]:
    """An object that `by_batch` has just stored."""
    load = cast(Any, kind).load
    return Batched(output.batches, lambda number: load(output.objects[batch_name(name, number)]))


class Work:
    """One attempt at a step. With a `folder`, several processes make it together.

    Each runs the whole step. They leave every finished piece in the folder for the others, and
    hold a lock on the piece in hand, which the system frees if its holder is killed.
    """

    def __init__(self, reads: Reads, folder: Path | None) -> None:
        self._reads, self._folder, self._node = reads, folder, reads.node
        self._store, self._passes = reads.node.graph.store, 0

    def once(self, name: str, make: Callable[[], Value]) -> Value:
        """What `make` gives, which must be such as a Saveable can hold."""
        if self._folder is None:
            return make()
        path, reads = self._folder / name, self._reads
        with FileLock(f"{path}.lock"):
            done = _Done.load(path) if path.exists() else None
            if done and self._node.holds(done.reads | done.side_reads):
                reads.main.update(done.reads)
                reads.side.update(done.side_reads)
                return done.value
            return self._keep(path, make())

    def by_batch(self, sizes: Sequence[int], work: Callable[[slice], Output]) -> Output:
        self._passes += 1
        # The step's fit follows from what it has read so far.
        name = digest(self._passes, self._reads.main, self._reads.side)
        batches = runs(sizes)
        with progress(self._node.step.name, len(batches)) as advance:

            def attempt(rows: slice, wait: bool = False) -> dict[str, Any] | None:
                stored = self._batch(f"{name}-{rows.start}", lambda: work(rows), wait)
                advance(stored is not None)
                return stored

            first = in_threads(attempt, batches, MOST_THREADS)
            done = [
                stored or attempt(rows, wait=True) or {}
                for stored, rows in zip(first, batches, strict=True)
            ]
        return self._joined(sizes, done)

    def _batch(self, name: str, work: Callable[[], Output], wait: bool) -> dict[str, Any] | None:
        """The names of a batch's files, and its facts; None if another process is at it."""
        if self._folder is None:
            return self._stored(work())
        path = self._folder / name
        try:
            with FileLock(f"{path}.lock", blocking=wait):
                if path.exists() and self._is_whole(done := _Done.load(path).value):
                    return done
                return self._keep(path, self._stored(work()))
        except Timeout:
            return None

    def _stored(self, output: Output) -> dict[str, Any]:
        tables = store_tables(self._store, output, self._node.study_name)
        objects = store_objects(self._store, output)
        return {"tables": tables, "objects": objects, "facts": output.facts}

    def _is_whole(self, stored: dict[str, Any]) -> bool:
        names = set(stored["objects"].values()).union(*stored["tables"].values())
        return all(STORED_NAME.fullmatch(n) and (self._store.files / n).exists() for n in names)

    def _keep(self, path: Path, value: Value) -> Value:
        with replacing(path) as draft:
            _Done(value, self._reads.main, self._reads.side).save(draft)
        return value

    def _joined(self, sizes: Sequence[int], batches: list[dict[str, Any]]) -> Output:
        files, output = self._store.files, Output(batches=list(sizes))
        tables: dict[str, list[str]] = {}
        sums: Counter[str] = Counter()
        for number, stored in enumerate(batches):
            for table, names in stored["tables"].items():
                tables.setdefault(table, []).extend(names)
            for name, file in stored["objects"].items():
                output.objects[batch_name(name, number)] = files / file
            sums.update(stored["facts"])
        for table, names in tables.items():
            declared = self._store.tables[table]
            # Every batch of a grid has the same labels.
            output.tables[declared] = [
                files / name for name in (dict.fromkeys(names) if declared.grid else names)
            ]
        output.facts = dict(sums)
        return output
