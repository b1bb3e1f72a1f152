"""Work that is slow to redo, kept by the hash of its inputs."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path

_KEYS_PER_QUERY = 900


class Cache:
    """Bytes by key, in a SQLite file that threads and processes may share."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._connect() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB)"
            )

    def get(self, keys: Iterable[str]) -> dict[str, bytes]:
        """Return the entries that exist."""
        found: dict[str, bytes] = {}
        remaining = iter(keys)
        with self._connect() as database:
            while batch := list(islice(remaining, _KEYS_PER_QUERY)):
                slots = ",".join("?" * len(batch))
                query = f"SELECT key, value FROM entries WHERE key IN ({slots})"
                found.update(database.execute(query, batch))
        return found

    def put(self, entries: Mapping[str, bytes]) -> None:
        with self._connect() as database, database:
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", entries.items())

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self.path, timeout=60))
