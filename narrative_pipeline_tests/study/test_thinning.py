"""Estimates from a weighted sample of the unread documents are those from all of them."""

import numpy as np
import polars as pl
import pytest

from narrative_pipeline.corpus.indexed import originals
from narrative_pipeline.engine.rows import Batched
from narrative_pipeline.study.estimates import domains, thinning
from narrative_pipeline.study.estimates.differences import differences, plan_contrasts
from narrative_pipeline.study.estimates.shares import shares_of_all
from narrative_pipeline.study.estimates.variables import Sample, answer_estimands
from narrative_pipeline.study.extrapolation import Prediction
from narrative_pipeline.study.questions import Question
from narrative_pipeline_tests.town import add_year, make_project, run_steps

SIZE = 200_000
QUESTION = Question(id="q", text="?", options={"yes": "Yes", "no": "No"})


def figures(documents, prediction, read):
    sources = originals(documents, read.rows)
    answers = answer_estimands(prediction.answers, [QUESTION], read)
    shares = shares_of_all(answers, domains.years_and_groups(documents, ["party"], sources))
    return shares, pl.concat(
        differences(answers, plan_contrasts(documents, ["party"], None, sources))
    )


@pytest.mark.parametrize("on_subject", [0.5, 0.005])
def test_a_thinned_corpus_gives_the_same_sizes_shares_and_intervals(on_subject, monkeypatch):
    monkeypatch.setattr(thinning, "MOST_DOCUMENTS", 0)
    rng = np.random.default_rng(0)
    ids, party = np.arange(SIZE), rng.choice(["a", "b", "tiny"], SIZE, p=[0.6, 0.3999, 0.0001])
    sources = np.where(ids >= 0.9 * SIZE, ids % 5000, ids)
    documents = pl.DataFrame(
        {"document_id": ids, "copy_of": sources, "party": party, "year": ids % 3 + 2001}
    ).with_columns(pl.when(pl.col("copy_of") != ids).then("copy_of"), pl.col("year").cast(pl.Int32))
    is_on = rng.random(SIZE) < on_subject
    chances = rng.dirichlet([1, 1, 1], SIZE) * np.where(is_on[:, None], 1, [1000, 1, 1])
    chances = (chances / chances.sum(axis=1, keepdims=True)).astype(np.float32)
    inclusion = np.where(is_on, 160 / is_on.sum(), 40 / SIZE) * (sources == ids)
    rows = np.flatnonzero(rng.random(SIZE) < inclusion)
    codes = (rng.random((len(rows), 1)) > chances[rows].cumsum(axis=1)[:, :2]).sum(axis=1)
    read = Sample(rows, codes[:, None].astype(np.int8), inclusion)
    prediction = Prediction(chances, np.ones((SIZE, 1)), np.ones(SIZE))

    few = thinning.Thinning(sources, [read], documents.select("year", "party"))
    assert len(few.rows) < SIZE / 3
    stored = Batched([SIZE], lambda _: prediction)
    thinned = figures(few.documents(documents), few.prediction(stored), few.sample(read))
    whole = figures(documents, prediction, read)
    assert thinned[0]["documents"].equals(whole[0]["documents"])
    for found, expected in zip(thinned, whole, strict=True):
        assert found["no_interval"].equals(expected["no_interval"])
        width = expected["high"] - expected["low"]
        for end in ("low", "high"):
            assert ((found[end] - expected[end]).abs() / width).max() < 0.1


def test_a_thinned_corpus_gives_the_same_regressions(tmp_path, monkeypatch):
    for year in (2019, 2020):
        add_year(tmp_path, year, 3000)
    project = make_project(tmp_path, years=())
    run_steps(project)
    formulas = ["narratives ~ party + year", "jobs ~ party", "party ~ narratives", "party ~ year"]
    whole = [project.effects(formula).table for formula in formulas]
    monkeypatch.setattr(thinning, "MOST_DOCUMENTS", 0)
    monkeypatch.setattr(thinning, "UNREAD_PER_READ", 50)
    for formula, expected in zip(formulas, whole, strict=True):
        found = project.effects(formula)
        assert ("weighted sample" in " ".join(found.notes)) == (formula != "party ~ year")
        assert found.table["documents"].equals(expected["documents"])
        width = expected["high"] - expected["low"]
        for end in ("low", "high"):
            assert ((found.table[end] - expected[end]).abs() / width).max() < 0.15
