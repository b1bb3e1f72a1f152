"""Every call to a model, in one SQLite file: the record of spending, and the store of replies."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from narrative_pipeline.digest import digest
from narrative_pipeline.errors import UserError
from narrative_pipeline.store.tables.calls import CALLS

if TYPE_CHECKING:
    import polars as pl

# The long texts come last, so that sums over the other columns need not read them.
_TABLES = """
CREATE TABLE IF NOT EXISTS calls (
    call_id INTEGER PRIMARY KEY, time TEXT, key TEXT, model TEXT, purpose TEXT, subject TEXT,
    input_tokens INTEGER, cached_tokens INTEGER, output_tokens INTEGER, cost REAL, batch_id TEXT,
    problem TEXT, error TEXT, instructions_key TEXT, reply TEXT, prompt TEXT);
CREATE INDEX IF NOT EXISTS calls_by_key ON calls (key);
CREATE TABLE IF NOT EXISTS open_calls (
    key TEXT PRIMARY KEY, batch TEXT, usd REAL, tokens INTEGER, call TEXT);
CREATE TABLE IF NOT EXISTS batches (name TEXT PRIMARY KEY, sent_at REAL, batch_id TEXT);
CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT);
"""


class Call(NamedTuple):
    key: str
    model: str
    purpose: str
    subject: str | None
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost: float | None
    batch_id: str | None
    problem: str | None
    error: str | None
    instructions_key: str
    reply: str | None
    prompt: str


class Spent(NamedTuple):
    calls: int = 0
    usd: float = 0.0
    tokens: int = 0
    unpriced_tokens: int = 0  # those of models with no known price


class Ledger:
    """Reads the ledger, and never creates it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def spent(self) -> Spent:
        rows = self._select(
            "SELECT count(*), total(cost), ifnull(sum(input_tokens + output_tokens), 0), "
            "ifnull(sum(iif(cost IS NULL, input_tokens + output_tokens, 0)), 0) FROM calls"
        )
        return Spent(*rows[0]) if rows else Spent()

    def calls(self, after: int = 0, limit: int = -1) -> "pl.DataFrame":
        """The calls whose call_id is above `after`, as the calls table."""
        import polars as pl

        types = {"VARCHAR": pl.String, "BIGINT": pl.Int64, "DOUBLE": pl.Float64}
        rows = self._select(
            f"SELECT {', '.join(CALLS.columns)} FROM calls LEFT JOIN "
            "(SELECT key AS instructions_key, value AS instructions FROM notes) "
            "USING (instructions_key) WHERE call_id > ? ORDER BY call_id LIMIT ?",
            after,
            limit,
        )
        schema = {name: types[kind] for name, (kind, _) in CALLS.columns.items()}
        return pl.DataFrame(rows, schema=schema, orient="row")

    def _select(self, query: str, *values: object) -> list[Any]:
        if not self.path.exists():
            return []
        with closing(_connect(self.path)) as database:
            return database.execute(query, values).fetchall()


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60)
    try:
        database.execute("PRAGMA synchronous = NORMAL")
        database.executescript(_TABLES)
    except sqlite3.DatabaseError as error:
        database.close()
        raise UserError(
            f"Cannot use the ledger {path} ({error}): restore it from a backup, or move it away "
            "and pay for its replies again"
        ) from error
    return database


@contextmanager
def take_turn(path: Path) -> Iterator["Turn"]:
    """Hold the sole right to call models for this ledger.

    One process can fill a provider's limits, so processes take turns. That keeps the budget exact,
    and no two pay for one request. The system frees the lock of a process that is killed.
    """
    from filelock import FileLock, Timeout

    from narrative_pipeline.progress import say

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{path}.lock")
    try:
        lock.acquire(timeout=5)
    except Timeout:
        say("Waiting for another run of this project to finish its calls to models")
        lock.acquire()
    try:
        with closing(_connect(path)) as database:
            # A commit then survives a kill without waiting for the disk.
            database.execute("PRAGMA journal_mode = WAL")
            turn = Turn(database)
            for call in turn.open_calls(None):
                turn.record(call)
            try:
                yield turn
            finally:
                turn.commit()
    finally:
        lock.release()


class Turn:
    """Reads and writes the ledger. Nothing is kept until `commit`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self.commit = database.commit
        self._instructions: dict[str, str] = {}

    def committed(self) -> Spent:
        """What is spent, and the most that the open calls can add."""
        rows = self._run(
            "SELECT count(*), total(usd), total(tokens), total(iif(usd IS NULL, tokens, 0)) FROM "
            "(SELECT cost AS usd, input_tokens + output_tokens AS tokens FROM calls "
            "UNION ALL SELECT usd, tokens FROM open_calls)"
        )
        return Spent(*rows.fetchone())

    def history(self, key: str) -> list[tuple[int, str | None, str, str]]:
        """Each call of a request: its id, problem, error and reply."""
        query = "SELECT call_id, problem, error, reply FROM calls WHERE key = ? ORDER BY call_id"
        return self._run(query, (key,)).fetchall()

    def is_paid(self, key: str) -> bool:
        """Whether a request has a usable reply, or waits for one in a batch."""
        query = "SELECT 1 FROM calls WHERE key = ? AND problem IS NULL"
        return bool(self._run(query, (key,)).fetchone() or self.batch_of(key))

    def record(self, call: Call) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._run(f"INSERT INTO calls VALUES (NULL, ?{', ?' * len(call)})", (now, *call))
        self.close_call(call.key)

    def mark_unusable(self, call_id: int, problem: str, error: str) -> None:
        query = "UPDATE calls SET problem = ?, error = ? WHERE call_id = ?"
        self._run(query, (problem, error, call_id))

    def open_call(self, call: Call, usd: float | None, tokens: int, batch: str | None) -> None:
        """Reserve a call's greatest cost. `call` is what is recorded if no reply ever comes."""
        values = (call.key, batch, usd, tokens, json.dumps(call))
        self._run("INSERT INTO open_calls VALUES (?, ?, ?, ?, ?)", values)

    def close_call(self, key: str) -> None:
        self._run("DELETE FROM open_calls WHERE key = ?", (key,))

    def open_calls(self, batch: str | None) -> list[Call]:
        rows = self._run("SELECT call FROM open_calls WHERE batch IS ?", (batch,))
        return [Call(*json.loads(call)) for (call,) in rows]

    def batch_of(self, key: str) -> str | None:
        """The name of the unfinished batch that holds a request."""
        row = self._run("SELECT batch FROM open_calls WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def open_batch(self, name: str) -> None:
        self._run("INSERT INTO batches VALUES (?, ?, NULL)", (name, time.time()))

    def identify_batch(self, name: str, batch_id: str) -> None:
        self._run("UPDATE batches SET batch_id = ? WHERE name = ?", (batch_id, name))

    def batches(self) -> dict[str, tuple[float, str | None]]:
        """When each batch was sent, and the provider's id for it, by our name for it."""
        return {name: (at, id_) for name, at, id_ in self._run("SELECT * FROM batches")}

    def close_batch(self, name: str) -> None:
        self._run("DELETE FROM open_calls WHERE batch = ?", (name,))

    def note(self, key: str, default: Any = None) -> Any:
        row = self._run("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else default

    def keep_note(self, key: str, value: Any) -> None:
        self._run("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, json.dumps(value)))

    def instructions_key(self, text: str) -> str:
        """Store a system prompt once, however many calls share it."""
        if text not in self._instructions:
            key = self._instructions[text] = digest(text)
            self._run("INSERT OR IGNORE INTO notes VALUES (?, ?)", (key, text))
        return self._instructions[text]
