"""Every call to a model, in one SQLite file: the record of spending, and the store of replies."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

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
    key TEXT PRIMARY KEY, holder TEXT, batch TEXT, usd REAL, tokens INTEGER, call TEXT);
CREATE INDEX IF NOT EXISTS open_calls_by_batch ON open_calls (batch);
CREATE TABLE IF NOT EXISTS batches (name TEXT PRIMARY KEY, sent_at REAL, batch_id TEXT);
CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS committed (
    id INTEGER PRIMARY KEY, usd REAL, tokens INTEGER, unpriced_tokens INTEGER);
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
            "ifnull(sum((cost IS NULL) * (input_tokens + output_tokens)), 0) FROM calls"
        )
        return Spent(*rows[0]) if rows else Spent()

    def calls(self, after: int = 0, limit: int = -1) -> "pl.DataFrame":
        """The calls whose call_id is above `after`, as the calls table."""
        import polars as pl

        from narrative_pipeline.store.frames import schema_of

        rows = self._select(
            f"SELECT {', '.join(CALLS.columns)} FROM calls LEFT JOIN "
            "(SELECT key AS instructions_key, value AS instructions FROM notes) "
            "USING (instructions_key) WHERE call_id > ? ORDER BY call_id LIMIT ?",
            after,
            limit,
        )
        return pl.DataFrame(rows, schema=schema_of(CALLS), orient="row")

    def _select(self, query: str, *values: object) -> list[Any]:
        if not self.path.exists():
            return []
        with closing(connect(self.path)) as database:
            return database.execute(query, values).fetchall()


def connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=300, isolation_level="IMMEDIATE")
    try:
        # Not WAL, which is quicker but unsafe when a cluster's machines share the file.
        database.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL")
        database.executescript(_TABLES)
    except sqlite3.DatabaseError as error:
        database.close()
        raise UserError(
            f"Cannot use the ledger {path} ({error}): restore it from a backup, or move it away "
            "and pay for its replies again"
        ) from error
    return database
