"""A study's results outside its report: the wide table, charts for a journal, and notebooks."""

import re

import altair as alt
import polars as pl
import pypdfium2
import pytest

from narrative_pipeline.errors import UserError
from narrative_pipeline.report import page
from narrative_pipeline.store import user_cache
from narrative_pipeline_tests.town import edit_settings, make_project, report_of, run_steps


@pytest.fixture(scope="module")
def exported(finished_town, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    finished_town.export(folder, ["parquet", "charts"])
    return folder


def test_the_wide_table_has_a_row_for_each_document(finished_town, exported):
    wide = pl.read_parquet(exported / "parquet" / "documents_wide.parquet")
    assert wide["document_id"].equals(finished_town.table("documents")["document_id"])
    assert {"party", "year", "salience"} <= set(wide.columns) and "text" not in wide.columns
    shares = finished_town.table("document_narratives").filter(pl.col("salience") > 0)
    both = shares.filter(narrative_id=1).join(wide, "document_id")
    assert len(both) == wide["narrative_1"].count() and both["share"].equals(both["narrative_1"])
    given = finished_town.table("answers").filter(question_id="jobs").join(wide, "document_id")
    assert given["answer"].equals(given["answer_jobs"])
    assert wide["answer_jobs"].is_not_null().equals(wide["is_read"])


def test_the_wide_table_is_the_same_in_slices(finished_town, exported, tmp_path, monkeypatch):
    monkeypatch.setattr("narrative_pipeline.commands.export.wide.DOCUMENTS_AT_ONCE", 40)
    finished_town.export(tmp_path, ["parquet"])
    sliced, whole = (
        pl.read_parquet(at / "parquet/documents_wide.parquet") for at in (tmp_path, exported)
    )
    assert sliced.equals(whole)


def test_each_chart_is_an_svg_and_a_pdf_of_a_journals_width(exported):
    folder = exported / "charts" / "dam"
    names = {path.stem for path in folder.glob("*.svg")}
    assert names == {path.stem for path in folder.glob("*.pdf")}
    assert {"each-narratives-share-by-party", "each-narratives-share-by-year-and-party"} <= names
    for name in names:
        width = re.search(r' width="([\d.]+)mm"', (folder / f"{name}.svg").read_text("utf-8"))[1]
        (sheet,) = pypdfium2.PdfDocument(folder / f"{name}.pdf")
        assert float(width) in (85, 175)
        assert sheet.get_width() * 25.4 / 72 == pytest.approx(float(width), abs=0.5)
        assert "150 documents" in " ".join(sheet.get_textpage().get_text_bounded().split())


def test_a_notebook_shows_the_findings_and_gets_charts(town, tmp_path):
    finding = town.table("findings")["text"][0]
    assert finding in town._repr_html_() and finding in town.study()._repr_html_()
    chart = town.study().charts("all documents")["each-narratives-share-by-party"]
    assert isinstance(chart, alt.FacetChart)
    assert {row["measure"] for row in chart.to_dict()["datasets"]["rows"]} == {"all documents"}
    edit_settings(town, {"interest": "<b>the dam"})
    assert "Out of date" in town._repr_html_() and "<b>the dam" not in town._repr_html_()
    with pytest.raises(UserError, match="not up to date"):
        town.charts()
    assert "Not run yet" in make_project(tmp_path / "new")._repr_html_()


def test_no_script_of_a_report_comes_from_its_project(town, tmp_path, monkeypatch):
    monkeypatch.setattr(user_cache, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.setattr(page, "chart_libraries", page.chart_libraries.__wrapped__)
    monkeypatch.setattr("vl_convert.javascript_bundle", lambda snippet: "window.bundled = 1")
    edit_settings(town, {"report": {"text": "whole"}})
    run_steps(town)
    assert "window.bundled = 1" in report_of(town).read_text("utf-8")
    holding = {
        path
        for path in tmp_path.rglob("*")
        if path.is_file() and b"window.bundled" in path.read_bytes()
    }
    assert {path.parent for path in holding if path.suffix != ".html"} == {tmp_path / "cache/vega"}
