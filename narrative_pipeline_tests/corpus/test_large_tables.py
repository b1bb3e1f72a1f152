"""A corpus too large to hold is read in pieces, and comes out as if it had been read whole."""

import gzip

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from narrative_pipeline.corpus import bulk, loading
from narrative_pipeline.corpus.files import cutting, gathering, parsing, unpacking
from narrative_pipeline.corpus.guesses.inventory import take_inventory
from narrative_pipeline.corpus.loading import help_to_parse, load_corpus
from narrative_pipeline.corpus.settings import CorpusSettings
from narrative_pipeline.errors import UserError
from narrative_pipeline.study.forecast import Forecast
from narrative_pipeline_tests.corpus_files import as_found, load, write, zipped
from narrative_pipeline_tests.town import add_year, make_project, run_steps, speeches

ROWS = speeches(2019, 40)[0].with_columns(
    pl.col("text").str.replace(". ", '.\n\nShe said, "no; café". ', literal=True),
    votes=pl.when(pl.int_range(40) > 25).then(pl.int_range(40)),
    score=pl.when(pl.int_range(40) == 0).then(1.5).otherwise(1.0),
)
ROWS = ROWS.with_columns(pl.when(pl.col("id") != "2019-031").then("text"))
ROWS = pl.concat([ROWS, ROWS[2], ROWS[3].with_columns("text", id=pl.lit("copy"))]).reverse()
NEAR = ROWS.drop_nulls("text").select(id=pl.lit("near"), text=pl.col("text").str.join(" "))
CSV = ROWS.with_row_index("").write_csv()
FILES = {
    "a.csv": ("Exported on Monday\n\n" + CSV).encode("utf-8-sig"),
    "b.tsv": ROWS.write_csv(separator="\t", line_terminator="\r\n").encode(),
    "c.jsonl": ROWS.write_ndjson().encode() + b"{broken\n\n",
    "d.json.gz": gzip.compress(ROWS.write_ndjson().encode()),
    "e.zip": zipped({"e.csv": CSV.encode(), "near.txt": NEAR["text"][0].encode()}),
    "f.csv": CSV.encode("utf-16"),
}


def shrink_limits(monkeypatch):
    for module in (cutting, gathering):
        monkeypatch.setattr(module, "PIECE_BYTES", 3000)
    monkeypatch.setattr(parsing, "_OWN_PACK_BYTES", 500)
    monkeypatch.setattr(parsing, "_SHARED_FILES", 2)
    monkeypatch.setattr(unpacking, "_HELD_BYTES", 100)
    monkeypatch.setattr(bulk, "HELD_BYTES", 0)


@pytest.mark.parametrize("name", [*FILES, "g.parquet", "folder"])
def test_pieces_give_the_corpus_of_the_whole(name, tmp_path, monkeypatch):
    write(tmp_path, FILES | {f"folder/{n}.txt": f"Text {n % 7}." for n in range(9)})
    write(tmp_path, {"folder/5.csv": CSV, "folder/x.md": NEAR["text"][0] + " One more."})
    write(tmp_path, {"folder/y.txt": NEAR["text"][0]})
    ROWS.write_parquet(tmp_path / "g.parquet")
    whole = load(tmp_path, name)
    shrink_limits(monkeypatch)
    pieces = load_corpus(CorpusSettings(path=name), tmp_path, tmp_path / "cache")
    parts = list((tmp_path / "cache" / "files").glob("*.parquet"))
    assert len(parts) > 3 or name == "f.csv"
    for part in ("documents", "rejected", "files"):
        assert_frame_equal(getattr(pieces, part), getattr(whole, part))
    assert pieces.notes == whole.notes
    assert whole.documents["copy_of"].count() and len(whole.rejected)


def test_a_fault_in_a_later_piece_names_its_row_in_the_file(tmp_path, monkeypatch):
    shrink_limits(monkeypatch)
    write(tmp_path, {"a.csv": "id,text\n" + "1,Plain words\n" * 500 + '2,"Open"ed\n'})
    with pytest.raises(UserError, match="row 502 has a quotation mark"):
        load(tmp_path, "a.csv")


def test_parts_are_parsed_once_unless_they_are_damaged(tmp_path, monkeypatch):
    shrink_limits(monkeypatch)
    write(tmp_path, {"a.csv": CSV})
    place = CorpusSettings(path="a.csv"), tmp_path, tmp_path / "cache"
    help_to_parse(*place)
    with monkeypatch.context() as patch:
        patch.delattr(parsing, "finish")
        documents = load_corpus(*place).documents
    next((tmp_path / "cache" / "files").glob("*-2.parquet")).write_bytes(b"damaged")
    assert_frame_equal(load_corpus(*place).documents, documents)


def test_a_plan_for_very_many_documents_comes_from_a_sample(tmp_path, monkeypatch):
    project = make_project(tmp_path)
    run_steps(project, until="selected_documents")
    add_year(tmp_path, 2022, count=20)
    whole = project.plan()
    monkeypatch.setattr(loading, "_MANY_DOCUMENTS", 100)
    monkeypatch.setattr(loading, "_PREVIEWED_DOCUMENTS", 10)
    previewed = Forecast(project.graph()).preview.documents
    assert len(previewed) < 100 and len(previewed.filter(year=2022)) == 20
    assert set(project.table("selected_documents")["document_id"]) <= set(previewed["document_id"])
    sampled = project.plan()
    assert (sampled.documents, sampled.work) == (170, whole.work)


@pytest.mark.parametrize("split", [None, 150])
def test_metadata_and_parts_come_out_of_pieces_as_out_of_the_whole(split, tmp_path, monkeypatch):
    by_id = ROWS.select("id", page=pl.int_range(pl.len()), votes=1).unique("id").sort("id")[5:]
    by_page = pl.DataFrame({"page": range(30), "desk": ["home", "world"] * 15})
    write(tmp_path, FILES | {"ids.csv": by_id.write_csv(), "pages.csv": by_page.write_csv()})
    metadata = [{"path": "ids.csv", "key": "id"}, {"path": "pages.csv", "key": "page"}]
    whole = load(tmp_path, "a.csv", metadata=metadata, split=split)
    shrink_limits(monkeypatch)
    pieces = load(tmp_path, "a.csv", metadata=metadata, split=split)
    assert_frame_equal(pieces.documents, whole.documents)
    assert pieces.notes == whole.notes
    joined = by_id.join(by_page, "page").join(
        whole.documents, left_on="id", right_on="parent_id" if split else "document_id"
    )
    assert len(joined) > (60 if split else 20) and joined["desk"].equals(joined["desk_right"])


@pytest.mark.parametrize("name", ["a.csv", "c.jsonl"])
def test_init_guesses_from_some_pieces_what_it_would_from_all(name, tmp_path, monkeypatch):
    write(tmp_path, FILES)
    whole, _ = as_found(tmp_path / name)
    shrink_limits(monkeypatch)
    (table,) = take_inventory(CorpusSettings(path=name), tmp_path).tables
    assert 10 < len(table.rows) < 35
    assert as_found(tmp_path / name)[0].corpus == whole.corpus
