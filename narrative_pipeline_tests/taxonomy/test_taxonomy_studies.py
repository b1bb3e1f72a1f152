from zipfile import ZipFile

import polars as pl
import pytest
import yaml
from polars.testing import assert_frame_equal

from narrative_pipeline import Project
from narrative_pipeline.cli import classifying
from narrative_pipeline.engine.execution import execute, execute_partitions
from narrative_pipeline.errors import UserError
from narrative_pipeline.methods.taxonomy.files import dump_taxonomy, load_taxonomy
from narrative_pipeline_tests.model_fixtures import bench  # noqa: F401
from narrative_pipeline_tests.rumours import NAMES, TAXONOMY, judge, letters
from narrative_pipeline_tests.town import run_steps

# ruff: noqa: F811


def add_letters(folder, year, count):
    """Write a year's letters, and give their labels as SemEval's annotations."""
    documents, labels = letters(count, year)
    documents.write_csv(folder / "letters" / f"{year}.csv")
    lines = []
    for id_, own in zip(documents["document_id"], labels, strict=True):
        told = [NAMES[at] for at in own.nonzero()[0]]
        coarse = ";".join(narrative for narrative, _ in told)
        fine = ";".join(f"{narrative}: {sub or 'Other'}" for narrative, sub in told)
        lines.append(f"{id_}.txt\t{coarse or 'Other'}\t{fine or 'Other'}\n")
    return lines


def configure(folder, taxonomy, seed=0, **settings):
    study = {"taxonomy": taxonomy, "documents": 50, "compare": "bank", "seed": seed}
    content = {"corpus": {"path": "letters"}, "topics": {"count": 3}, "studies": {"known": study}}
    (folder / "narratives.yaml").write_text(
        yaml.safe_dump(content | {"models": {"embedder": "none"}} | settings)
    )
    return Project(folder)


def test_a_study_learns_takes_in_new_documents_and_is_then_confirmed(bench, capsys):
    folder, bench.server.script = bench.folder / "project", judge
    (folder / "letters").mkdir(parents=True)
    (folder / "taxonomy.yaml").write_text(dump_taxonomy(TAXONOMY))
    lines = add_letters(folder, 2020, 120)
    (folder / "letters/labels.txt").write_text("".join(lines[:80]))
    project = configure(folder, {"path": "taxonomy.yaml", "labels": "letters/labels.txt"})
    assert not project.plan().work
    project.run()
    fit = project.store.manifest().results["known/taxonomy_scores"].objects["classifier"]
    assert project.table("narratives").is_empty()
    told = project.table("taxonomy_labels").filter("dominant", pl.col("narrative") != "none")
    assert set(told["document_id"]) == set(project.table("explanations")["document_id"])
    entries = project.explain("known", told["document_id"][0]).entries
    assert entries["text"][0].startswith(told["narrative"][0]) and entries["quote"].count()

    lines += add_letters(folder, 2021, 120)
    (folder / "trusted.txt").write_text("".join(lines))
    findings = " ".join(project.run().findings["known"])
    assert project.store.manifest().results["known/taxonomy_scores"].objects["classifier"] == fit
    assert "“Dam: Harm” rose between 2020 and 2021" in findings and "bank is" not in findings
    assert "the classifier’s own labels, uncorrected" in findings
    assert project.table("taxonomy_labels")["document_id"].n_unique() == 240
    evaluation = project.evaluate(folder / "trusted.txt")
    assert evaluation.measures["documents"].to_list() == [160, 160]
    assert evaluation.measures["document_f1"].min() > 0.9
    told = project.table("taxonomy_labels").filter(pl.col("narrative") != "none")["document_id"]
    assert project.table("explanations")["written_by"].null_count() == told.n_unique()
    classifying.evaluate(folder)
    assert "held out" in capsys.readouterr().out and not bench.server.requests

    configure(folder, {"path": "taxonomy.yaml", "model": bench.spec}, seed=1)
    assert project.graph().language_models
    (folder / "letters/labels.txt").unlink()
    planned = project.plan()
    project.run()
    assert planned.usd / 10 < project.table("calls")["cost"].sum() < planned.usd
    confirmed = project.evaluate(folder / "trusted.txt").measures.filter(set="confirmed")
    assert 0 < confirmed["documents"][0] <= 50 and confirmed["macro_f1"].min() == 1
    whole = project.table("taxonomy_shares").filter(
        pl.all_horizontal(pl.col("year", "group_by", "sub_narrative").is_null())
    )
    for name, low, high in whole["narrative", "low", "high"].rows():
        share = sum(
            f"{name}:" in line or (name, line[-7:]) == ("none", "\tOther\n") for line in lines
        )
        assert low <= share / 240 <= high < low + 0.3
    quoted = project.sql(
        "SELECT quote = text[quote_start + 1:quote_end] FROM explanation_quotes "
        "JOIN documents USING (document_id)"
    )
    assert len(quoted) and quoted.to_series().all()
    assert "The model’s explanation" in (folder / "reports/known.html").read_text("utf-8")
    assert not project.run().ran and not project.plan().work
    assert {step.state for step in project.status().steps} == {"current"}
    project.export(formats=["csv", "archive"])
    assert "taxonomy.yaml" in ZipFile(folder / "exports/replication.zip").namelist()
    labels, explanations = project.write_semeval(folder / "out")
    assert len(labels.read_text().splitlines()) == 240
    assert all(line.count("\t") == 1 for line in explanations.read_text().splitlines())


def run_steps(project):
    graph = project.graph()
    for node in graph.nodes.values():
        if node.step.partitioned_on:
            execute_partitions(node, graph.partitions(graph.store.manifest()))
        else:
            outcome = execute(node)
            if not outcome.result:
                return outcome.checks
    return outcome.result.facts["findings"]


def test_a_few_articles_with_no_budget_a_copy_or_a_foreign_language(bench):
    folder = bench.folder
    (folder / "letters").mkdir()
    (folder / "taxonomy.yaml").write_text(dump_taxonomy(TAXONOMY))
    texts = letters(10, 2021)[0]["text"].to_list()
    for number, text in enumerate([*texts, texts[0]]):
        (folder / f"letters/EN_{number}_{2020 + number % 2}.txt").write_text(f"{text} <script>")
    corpus = {"path": "letters", "language": "en", "filename": "{bank}_*_{year}.txt"}
    block = {"path": "taxonomy.yaml", "model": bench.spec}
    project = configure(folder, block, corpus=corpus, budget={"usd": 0})
    assert "candidates to check, but no shares" in " ".join(run_steps(project))
    assert not bench.server.requests
    labels = project.table("taxonomy_labels").rows_by_key("document_id")
    assert len(labels) == 11 and labels["EN_0_2020"] == labels["EN_10_2020"]
    explained = project.table("explanations")["document_id"][0]
    (folder / "gold.txt").write_text(f"{explained}.txt\tDam: Harm\tnone\tIt says so.\n")
    assert "needs the embedder" in project.evaluate(folder / "gold.txt").notes[-1]

    checks = run_steps(configure(folder, "taxonomy.yaml", corpus=corpus | {"language": "ru"}))
    assert [check["name"] for check in checks if check["blocking"]] == ["foreign_share"]


def test_found_narratives_are_saved_as_a_taxonomy(finished_town, tmp_path):
    path = tmp_path / "found.yaml"
    assert finished_town.save_taxonomy(path) == 2
    saved = load_taxonomy(path).narratives
    assert {entry.name for entry in saved} == set(finished_town.table("narratives")["name"])
    assert all(entry.definition and entry.sub_narratives for entry in saved)
    with pytest.raises(UserError, match="exists already"):
        finished_town.save_taxonomy(path)


def test_batches_give_the_labels_of_one_batch(tmp_path, monkeypatch):
    found = []
    for size in (1000, 30):
        monkeypatch.setattr("narrative_pipeline.study.documents.BATCH_DOCUMENTS", size)
        (folder := tmp_path / str(size) / "letters").mkdir(parents=True)
        (folder.parent / "taxonomy.yaml").write_text(dump_taxonomy(TAXONOMY))
        (folder.parent / "labels.txt").write_text(
            "".join(add_letters(folder.parent, 2020, 120)[:80])
        )
        project = configure(folder.parent, {"path": "taxonomy.yaml", "labels": "labels.txt"})
        run_steps(project)
        add_letters(folder.parent, 2019, 40)
        run_steps(project)
        names = "taxonomy_labels", "taxonomy_shares", "explanations"
        found.append([project.sql(f"FROM {name} ORDER BY ALL") for name in names])
    assert len(project.store.manifest().results["known/taxonomy_scores"].batches) > 4
    for whole, batched in zip(*found, strict=True):
        assert_frame_equal(batched, whole, abs_tol=1e-3)
