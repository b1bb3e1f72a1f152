"""Dagster's SQLite event log, with its connections kept open for the length of a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log import SqliteEventLogStorage


class OpenEventLog(SqliteEventLogStorage):
    """The stock class makes an engine for every event, which costs more than small steps do."""

    @cached_property
    def _engines(self) -> dict[str, sqlalchemy.Engine]:
        return {}

    @contextmanager
    def _connect(self, shard: str) -> Iterator[Any]:
        if shard not in self._engines:
            with super()._connect(shard):  # creates the tables
                engine = sqlalchemy.create_engine(
                    self.conn_string_for_shard(shard), connect_args={"timeout": 60}
                )
            sqlalchemy.event.listen(engine, "connect", _sync_at_checkpoints)
            self._engines[shard] = engine
        with self._engines[shard].begin() as connection:
            yield connection

    def dispose(self) -> None:
        for engine in self._engines.values():
            engine.dispose()
        super().dispose()


def _sync_at_checkpoints(connection: Any, _: Any) -> None:
    connection.execute("PRAGMA synchronous = NORMAL")
