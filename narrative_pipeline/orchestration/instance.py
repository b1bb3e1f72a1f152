"""Where Dagster keeps a project's history."""

from pathlib import Path

from narrative_pipeline.store.files import replacing
from narrative_pipeline.store.store import Store

_SETTINGS = "telemetry:\n  enabled: false\n"


def dagster_home(store: Store) -> Path:
    home = store.folder / "dagster"
    if not (home / "dagster.yaml").exists():
        with replacing(home / "dagster.yaml") as draft:
            draft.write_text(_SETTINGS)
    return home
