"""What `narratives ui` and `dagster dev` load: NARRATIVES_PROJECT, or else the example."""

import os
from pathlib import Path

from narrative_pipeline.orchestration.definitions import build_definitions
from narrative_pipeline.scaffold import create_demo

defs = build_definitions(os.environ.get("NARRATIVES_PROJECT") or create_demo(Path("demo")))
