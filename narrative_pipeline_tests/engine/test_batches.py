"""A corpus that is worked on in batches, or fitted on a sample, gives what a small one does."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from narrative_pipeline.engine import execution
from narrative_pipeline.engine.rows import Batched, Rows, RowUpdate
from narrative_pipeline.report import slices
from narrative_pipeline.report.sections import documents as documents_section
from narrative_pipeline.report.step import finished_view
from narrative_pipeline.store.frames import scan_whole
from narrative_pipeline.study import context, documents
from narrative_pipeline.study.topics import step as topic_step
from narrative_pipeline_tests.town import add_year, edit_settings, make_project, run_steps, speeches

PER_DOCUMENT = ["document_topics", "document_relevance", "passages", "document_narratives"]
COMPARED = [*PER_DOCUMENT, "documents", "predictions", "selected_documents", "prevalence"]


def test_rows_taken_from_many_large_batches_come_in_the_order_asked_for():
    size = 100_000
    stored = Batched([size] * 5, lambda number: Rows(number * size + np.arange(size)))
    rows = np.random.default_rng(0).integers(len(stored), size=50)
    assert stored.take(rows).values.tolist() == rows.tolist()


def grown_project(folder):
    """With a copy of a document in another year, and then one year more."""
    project = make_project(folder, {"sampling": "active", "rounds": 2})
    copy = speeches(2019)[0][1].with_columns(id=pl.lit("copy"), year=2021)
    copy.write_csv(folder / "speeches" / "copy.csv")
    run_steps(project)
    add_year(folder, 2018, count=20)
    run_steps(project)
    return project


def test_batches_give_the_tables_of_one_batch(tmp_path, monkeypatch):
    whole = grown_project(tmp_path / "whole")
    monkeypatch.setattr(documents, "BATCH_DOCUMENTS", 30)
    batched = grown_project(tmp_path / "batched")
    assert len(batched.store.manifest().results["dam/icl_predictions"].batches) > 5
    for name in COMPARED:
        found, expected = (p.sql(f"FROM {name} ORDER BY ALL") for p in (batched, whole))
        assert_frame_equal(found, expected, abs_tol=1e-4)
    for table, paths in batched.store.table_files().items():
        if table.grid:
            rows = scan_whole(table, paths).collect()
            assert_frame_equal(rows, batched.table(table.name), check_row_order=False)
            stored = pl.read_parquet([path for path in paths if path.suffix == ".values"])
            assert len(stored) == rows["document_id"].n_unique()


def test_a_fit_on_a_sample_finds_a_subject_that_the_sample_would_miss(tmp_path, monkeypatch):
    monkeypatch.setattr(context, "FITTED_DOCUMENTS", 30)
    monkeypatch.setattr(context, "FEWEST_FITTED", 5)
    project = make_project(tmp_path, {"interest": "Zeppelins"})
    texts = [f"The zeppelin flew over valley {n}. Zeppelins are back." for n in "abc"]
    pl.DataFrame({"id": list("abc"), "text": texts}).write_csv(tmp_path / "speeches" / "rare.csv")
    run_steps(project, until="document_relevance")
    relevant = project.table("document_relevance").filter(pl.col("relevance") >= 0.5)
    assert sorted(relevant["document_id"]) == list("abc")
    assert project.table("document_topics")["document_id"].n_unique() == 153


@pytest.mark.parametrize("rows", [[], [4], [6, 0, 3, 3], list(range(7))])
def test_rows_come_in_the_order_asked_for(rows):
    batches = np.split(np.arange(7), [3, 5])
    stored = Batched([3, 2, 2], lambda number: Rows(batches[number]))
    assert stored.take(rows).values.tolist() == rows


def test_only_new_and_edited_documents_are_computed():
    def listed(ids, hashes):
        return pl.LazyFrame({"document_id": list(ids), "text_hash": list(hashes), "language": "en"})

    update = RowUpdate(listed("dcxa", "4901"), listed("abcd", "1234"))
    stored = Batched([4], lambda _: Rows(np.array([10, 20, 30, 40])))
    found = update.carry_over(np.arange(4), stored, lambda rows: Rows(-rows))
    assert found.values.tolist() == [40, -1, -2, 10]


def test_workers_share_a_fit_and_its_batches_and_leave_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "BATCH_DOCUMENTS", 30)
    monkeypatch.setattr(execution, "place_ledger_of", lambda graph: None)
    project = make_project(tmp_path, cluster={"scheduler": "tcp://127.0.0.1:1"})
    run_steps(project, until="bow_counts")
    execution.execute_shard(project.graph().nodes["topic_model"], slice(0, None, 2))
    project.store.remove_old_files()
    with monkeypatch.context() as patch:
        patch.delattr(topic_step, "fit_topics")
        patch.delattr(topic_step, "Grid")
        run_steps(project, until="topic_model")
    assert len(project.table("document_topics")) == 150 * 4
    assert not any((project.store.folder / "work").iterdir())
    # What the worker read for the fit counts as read by the step.
    edit_settings(project, topics={"count": 3})
    assert run_steps(project, until="topic_model") == ["topic_model"]


def test_a_report_made_in_slices_is_the_same(town, monkeypatch):
    graph = town.graph()
    whole = documents_section.build(finished_view(graph, "dam")).context
    monkeypatch.setattr(slices, "DOCUMENTS_AT_ONCE", 40)
    sliced = documents_section.build(finished_view(graph, "dam")).context
    for part in ("on_subject", "index", "texts"):
        assert sliced[part] == whole[part]
