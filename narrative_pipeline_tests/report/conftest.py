import pytest

from narrative_pipeline.report.page import render_report


@pytest.fixture(scope="session")
def render(tmp_path_factory):
    cache = tmp_path_factory.mktemp("charts")
    return lambda view: render_report(view, cache)
