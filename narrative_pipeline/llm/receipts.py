"""A process's running note of its calls, written the instant that each leaves or ends.

The ledger commits a moment later. After a kill, the receipts give it what it had not yet got.
"""

import json
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, BinaryIO

# The fields of a Call that the reply settles: none while it is in flight. None for a free error.
Changes = dict[str, Any] | None


class Receipts:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, Lock()
        self._file: BinaryIO | None = None
        self._closed = False

    def write(self, key: str, changes: Changes) -> None:
        line = f"{json.dumps([key, changes])}\n".encode()
        with self._lock:
            if not self._closed:
                self._file = self._file or self._path.open("ab", buffering=0)
                self._file.write(line)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._file:
                self._file.close()


def read_receipts(path: Path, keys: set[str]) -> dict[str, Changes]:
    """The last receipt of each of these calls that has one."""
    last = {}
    # A kill may cut the last line short.
    with suppress(FileNotFoundError, ValueError), path.open("rb") as lines:
        for key, changes in map(json.loads, lines):
            if key in keys:
                last[key] = changes
    return last
