"""DuckDB views over the published files."""

from pathlib import Path

import duckdb

from narrative_pipeline.store.files import file_digest, replacing
from narrative_pipeline.store.tables import Table, all_tables

_OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}


def connect(files: dict[str, list[Path]], database: str = ":memory:") -> duckdb.DuckDBPyConnection:
    """Open a database with a view for each of the named tables."""
    connection = duckdb.connect(database, config=_OFFLINE)
    tables = all_tables()
    views = (
        f'CREATE VIEW "{name}" AS {_select(tables[name], paths)};' for name, paths in files.items()
    )
    connection.execute(f"BEGIN; {' '.join(views)} COMMIT;")
    return connection


def write_catalogue(path: Path, files: dict[str, list[Path]]) -> str:
    """Return the hash of the file as written."""
    # A new file takes the old one's place, so a notebook that holds the old one blocks nothing.
    with replacing(path) as draft:
        connect(files, str(draft)).close()
        return file_digest(draft)


def _select(table: Table, paths: list[Path]) -> str:
    if not paths:
        nulls = (f'NULL::{kind} AS "{name}"' for name, (kind, _) in table.columns.items())
        return f"SELECT {', '.join(nulls)} WHERE false"
    # A folder named like "year=2003" above the project must not become a column.
    options = f"hive_partitioning = false, union_by_name = {table.open_ended}"
    return f"SELECT * FROM read_parquet([{', '.join(map(_literal, paths))}], {options})"


def _literal(path: Path) -> str:
    pattern = "".join(f"[{letter}]" if letter in "[*?" else letter for letter in str(path))
    return "'" + pattern.replace("'", "''") + "'"
