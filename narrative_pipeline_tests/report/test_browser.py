import re
import shutil
from contextlib import contextmanager

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from narrative_pipeline.report.page import render_report
from narrative_pipeline_tests.report.made_up import made_up, view_of

PLANTED = " </script><script>window.ran=1</script><img src=x onerror='window.ran=1'>\"{{x}}"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """Opens a report, and afterwards requires that it made no request and met no error."""
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        @contextmanager
        def open_report(view, **options):
            path = tmp_path_factory.mktemp("page") / "report.html"
            path.write_text(render_report(view), encoding="utf-8")
            page, faults, requests = browser.new_page(**options), [], []
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda message: faults.append(message.text))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.as_uri())
            yield page
            assert not faults
            assert [url for url in requests if not url.startswith("blob:")] == [path.as_uri()]
            page.close()

        yield open_report


@pytest.fixture(scope="module")
def page(opened):
    frames = made_up()
    copy = pl.col("document_id").is_in(["d010", "d012"])
    frames["documents"] = frames["documents"].with_columns(
        copy_of=pl.when(copy).then(pl.lit("d000"))
    )
    with opened(view_of(frames, speaker="side")) as page:
        yield page


def chart(page, title):
    figure = page.locator("figure", has_text=title)
    figure.scroll_into_view_if_needed()
    expect(figure.locator("svg")).to_be_visible()
    return figure


def test_a_share_leads_to_its_documents_and_their_marked_quotes(page):
    page.locator(".findings li", has_text="where side is north").locator(".show").first.click()
    expect(page.locator("#matches")).to_contain_text("60 documents: 32 read, 28 predicted")
    first = page.locator(".document").first
    expect(first).to_be_in_viewport()
    expect(first.locator("mark").first).to_have_text("We hold view 0/0 of the dam.")
    expect(first.locator("blockquote").first).to_contain_text("heard many speakers. We hold")
    expect(first.locator("summary")).to_contain_text("and 2 copies")
    page.go_back()
    expect(page.locator("h1")).to_be_in_viewport()


def test_a_dot_in_a_chart_leads_to_its_year(page):
    chart(page, "Each narrative’s share, by year").locator(".mark-symbol path").nth(1).click()
    expect(page.locator("[name=span]")).to_have_value("2002/2003")
    assert all("2002" in text for text in page.locator(".document summary").all_inner_texts())


def test_search_finds_chinese_and_predictions_are_told_apart(page):
    page.click("#clear")
    page.fill("[name=search]", "第1/13种")
    expect(page.locator("#matches")).to_contain_text("1 document: 0 read, 1 predicted")
    page.click(".document summary")
    expect(page.locator(".document .body")).to_contain_text("predicted, 70% likely")
    expect(page.locator(".document .body")).to_contain_text("not evidence")
    assert page.locator(".document mark").count() == 0


def test_arabic_runs_from_right_to_left(page):
    page.click("#clear")
    page.fill("[name=search]", "d002")
    expect(page.locator(".document .preview")).to_have_css("direction", "rtl")


def test_a_choice_redraws_the_chart_and_goes_into_the_saved_picture(page):
    figure = chart(page, "Each narrative’s share, by side")
    figure.locator("select").select_option("all documents")
    saved = {}
    for form in ("SVG", "PNG"):
        with page.expect_download() as download:
            figure.get_by_role("button", name=form).click()
        saved[form] = download.value.path().read_bytes()
    assert b"Share of: all documents" in saved["SVG"]
    assert b"View 1 of the dam" in saved["SVG"]
    assert saved["PNG"].startswith(b"\x89PNG")
    expect(figure.locator(".mark-symbol path").first).to_have_attribute(
        "aria-label", re.compile("Share: 80.0%")
    )


def test_neighbours_follow_the_chosen_speaker(page):
    page.select_option("#speaker", "south")
    expect(page.locator("#neighbours td")).to_have_text("north 0.250")


def test_markup_in_texts_and_names_stays_text(opened):
    frames = made_up(planted=PLANTED, groups=("north" + PLANTED, "south"))
    with opened(view_of(frames, interest=PLANTED, speaker="side")) as page:
        chart(page, "Each narrative’s share, by side").locator(".mark-symbol path").first.hover()
        expect(page.locator("#vg-tooltip-element")).to_contain_text(PLANTED.strip())
        page.locator(".sources .show").first.click()
        expect(page.locator(".document mark").first).to_contain_text(PLANTED.strip())
        expect(page.locator("h1")).to_have_text(PLANTED.strip())
        assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


@pytest.mark.parametrize(
    "shape",
    [
        {
            "documents": 760,
            "narratives": 10,
            "years": range(1790, 2020),
            "groups": [f"g{i}" for i in range(190)],
        },
        {"narratives": 1, "years": [2001], "margin": None, "quotes": False},
    ],
)
def test_other_shapes_of_study_fit_a_phone(opened, shape):
    with opened(view_of(made_up(**shape)), viewport={"width": 390, "height": 800}) as page:
        for figure in page.locator("figure:visible").all():
            figure.scroll_into_view_if_needed()
            expect(figure.locator("svg")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
