import shutil

import pytest

from narrative_pipeline import Project
from narrative_pipeline_tests.town import make_project


@pytest.fixture(scope="session")
def finished_town(tmp_path_factory):
    """A project that has been run. Tests that change it take `town`."""
    project = make_project(tmp_path_factory.mktemp("town"))
    project.run()
    return project


@pytest.fixture
def town(finished_town, tmp_path):
    shutil.copytree(finished_town.path, tmp_path / "town")
    return Project(tmp_path / "town")
