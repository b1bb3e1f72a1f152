import json

import polars as pl
import pytest
from typer.testing import CliRunner

from narrative_pipeline.cli.main import app
from narrative_pipeline.errors import UserError
from narrative_pipeline_tests.town import QUESTIONS, edit_settings

WHOLE = "FROM answer_shares WHERE year IS NULL AND group_by IS NULL AND study = 'dam'"


def output(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_filled_in_sheet_corrects_the_reader(town):
    sheet = town.path / "coded.csv"
    assert "validation: coded.csv" in output("sample", town.path, "--size", 40, "--output", sheet)
    blind = pl.read_csv(sheet)
    assert blind.select(list(QUESTIONS)).null_count().row(0) == (40,) * 4
    # To the coders, every speech that the reader finds for the dam's jobs is against them.
    truth = pl.read_csv(town.path / "answers.csv").with_columns(
        pl.col("jobs").replace("gain", "loss")
    )
    blind.drop(QUESTIONS).join(truth, on="id").write_csv(sheet)
    edit_settings(town, {"validation": "coded.csv"})
    town.run()
    loss = town.sql(f"SELECT * {WHOLE} AND answer = 'loss'").row(0, named=True)
    assert loss["corrected"]
    assert loss["low"] <= (truth["jobs"] == "loss").mean() <= loss["high"]
    kappas = dict(town.table("agreement").select("question_id", "kappa").rows())
    assert kappas["jobs"] < kappas[None] < kappas["cost"] == 1


def test_validated_documents_that_were_not_drawn_are_read_but_not_published(town):
    answers = pl.read_csv(town.path / "answers.csv")
    coded = answers.sample(50, seed=0)
    coded.write_csv(town.path / "coded.csv")
    edit_settings(town, {"validation": "coded.csv"})
    unread = set(coded["id"]) - set(town.table("answers")["document_id"])
    planned = {work.step: work.documents for work in town.plan().work}
    assert planned["dam/estimates"] == len(unread)
    town.run()
    assert town.table("agreement").select("documents", "kappa").row(0) == (50, 1)
    assert town.table("answers")["document_id"].n_unique() == 60
    before = town.table("prevalence")
    wrong = answers.with_columns(pl.col(list(QUESTIONS)).shuffle(0)).sample(50, seed=0)
    wrong.write_csv(town.path / "coded.csv")
    with pytest.raises(UserError, match="gate: agreement"):
        town.run()
    assert town.table("prevalence").equals(before)


def test_nearest_speakers_are_mostly_of_the_same_party(finished_town):
    parties = dict(finished_town.sql("SELECT document_id, party FROM documents").rows())
    speaker = finished_town.sql(
        "SELECT document_id FROM document_narratives WHERE is_read ORDER BY salience DESC, 1"
    )[0, 0]
    asked = ["nearest", speaker, finished_town.path, "--by", "document_id", "--mark", "party"]
    rows = json.loads(output(*asked, "--format", "json"))
    assert len(rows) == 20
    assert sum(row["mark"] == parties[speaker] for row in rows) >= 16
    assert "all years" in output(*asked)
    with pytest.raises(UserError, match="--by"):
        output("nearest", speaker, finished_town.path)


def test_two_readers_side_by_side(town, finished_town):
    answers = pl.read_csv(town.path / "answers.csv")
    answers.with_columns(cost=pl.lit("not_addressed")).write_csv(town.path / "answers.csv")
    town.run()
    asked = ["compare", "dam", "dam", finished_town.path, "--second-folder", town.path]

    def table(name):
        return json.loads(output(*asked, "--table", name, "--format", "json"))

    kappas = {row["question_id"]: row["kappa"] for row in table("agreement")}
    assert kappas == {None: 0.75, "jobs": 1, "nature": 1, "cost": 0, "floods": 1}
    cheap = next(row for row in table("shares") if row["answer"] == "cheap")
    assert cheap["second_share"] < 0.02 < cheap["first_low"]
    assert [row["divergence"] < 0.25 for row in table("narratives")] == [True, True]
    with pytest.raises(UserError, match="Several documents"):
        output(*asked, "--pair-by", "party")
