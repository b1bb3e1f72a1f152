import os
import subprocess
import sys
from pathlib import Path

import pytest

from narrative_pipeline_tests.model_server import ModelServer
from narrative_pipeline_tests.processes import code_location, free_port, running, wait_for
from narrative_pipeline_tests.town import edit_settings, make_project

CHECKOUT = Path(__file__).parents[1]
pytestmark = pytest.mark.wheel


def test_the_wheel_runs_a_study_outside_the_checkout(tmp_path):
    def run(*command, **options):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", CHECKOUT, check=True)
    run(sys.executable, "-m", "venv", "clean", check=True)
    scripts = tmp_path / "clean" / Path(sys.executable).parent.name
    (wheel,) = tmp_path.glob("*.whl")
    # Without the lock file, as a user gets the newest release of every library.
    run(scripts / "pip", "install", "--no-compile", wheel, check=True)
    assert not {"torch", "onnxruntime"} & set(run(scripts / "pip", "list").stdout.split())

    models = {"embedder": "auto", "analyst": "anthropic:claude-haiku-4-5"}
    study = {"reader": "openai:gpt-4o-mini", "questions": None}
    project = make_project(tmp_path / "project", study, models=models)
    with ModelServer() as server:
        done = run(scripts / "narratives", "run", "project", env=os.environ | server.environment)
    assert done.returncode == 0, done.stderr
    assert len(project.table("narratives")) >= 1
    assert run(scripts / "narratives", "export", "project").returncode == 0
    port = free_port()
    with running([scripts / "narratives", "ui", "project", "--port", str(port)], cwd=tmp_path):
        assert wait_for(lambda: code_location(port), 120)

    refused = run(scripts / "narratives", "demo")
    assert refused.returncode == 1
    assert refused.stderr.splitlines() == [refused.stderr.strip()] and "[demo]" in refused.stderr

    run(scripts / "pip", "install", "--no-compile", f"{wheel}[local]", check=True)
    study = {"reader": "local", "questions": "questions.yaml", "documents": 20}
    edit_settings(project, study, models={})
    done = run(scripts / "narratives", "run", "project")
    assert done.returncode == 0, done.stderr
    assert project.sql("SELECT count(quote) FROM answers WHERE reader = 'local'").item() > 20
