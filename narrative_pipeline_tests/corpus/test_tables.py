import gzip
import json
from datetime import date

import duckdb
import polars as pl
import pytest
import xlsxwriter

from narrative_pipeline.corpus.files import limits
from narrative_pipeline.corpus.files.cells import typed
from narrative_pipeline.corpus.files.tables import read_table
from narrative_pipeline.corpus.keys import match_ids, match_keys
from narrative_pipeline.errors import UserError
from narrative_pipeline_tests.corpus_files import write, zipped

CLEAN = 'id,text,year\n007,"Café, ""yes""\nand no",2003\n8,Second; one,2004\n'
ROWS = [
    {"id": "007", "text": 'Café, "yes"\nand no', "year": "2003"},
    {"id": "8", "text": "Second; one", "year": "2004"},
]
SEMICOLONS = 'id;text;year\n007;"Café, ""yes""\nand no";2003\n8;"Second; one";2004\n'
TABS = 'id\ttext\tyear\r\n007\t"Café, ""yes""\nand no"\t2003\r\n8\tSecond; one\t2004\r\n'
HEADER, BODY = CLEAN.split("\n", 1)
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}
AS_SAVED = {
    "semicolons.csv": SEMICOLONS,
    "separator line.csv": "sep=;\n" + SEMICOLONS,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "unicode text.txt": TABS.encode("utf-16"),
    "tabs.csv": TABS,
    "old mac.csv": CLEAN.replace("3\n", "3\r").replace("r\n", "r\r"),
    "headers.CSV": " ID , Text,YEAR \n" + BODY,
    "title.csv": "Speeches, all of them\nExported in 2024\n\n" + CLEAN,
    "empty rows.csv": f"\n{HEADER}\n,,\n\n{BODY},,\n\n",
    "trailing commas.csv": CLEAN.replace("3\n", "3,\n").replace("4\n", "4,,\n"),
    "floats.csv": CLEAN.replace("2003", "2003.0").replace("2004", "2004.0"),
    "pandas index.csv": "," + CLEAN.replace("\n007", "\n0,007").replace("\n8", "\n1,8"),
    "pasted together.csv": CLEAN.replace("\n8", f"\n{HEADER}\n8"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.zip": zipped({"a.csv": CLEAN, "__MACOSX/._a.csv": b"\0"}),
    "wrapped.json": json.dumps({"count": 2, "results": ROWS}),
    "columns.json": json.dumps(COLUMNS),
    "pandas.json": json.dumps({name: dict(enumerate(c)) for name, c in COLUMNS.items()}),
    "split.json": json.dumps({"columns": list(COLUMNS), "data": [list(r.values()) for r in ROWS]}),
    "by id.json": json.dumps({r["id"]: {"text": r["text"], "year": r["year"]} for r in ROWS}),
    "lines.json": "\n".join(map(json.dumps, ROWS)),
    "array.jsonl": json.dumps(ROWS, indent=1),
}


@pytest.mark.parametrize("name", AS_SAVED)
def test_a_table_as_people_save_it_reads_as_a_clean_one(tmp_path, name):
    write(tmp_path, {name: AS_SAVED[name]})
    assert read_table(tmp_path / name, ["id", "text"]).to_dicts() == ROWS


def test_a_title_is_passed_over_without_expected_columns(tmp_path):
    write(tmp_path, {"t.csv": "My table,,\n,,\n" + CLEAN})
    table = read_table(tmp_path / "t.csv", numbered=True)
    assert table.drop("_row").to_dicts() == ROWS
    assert table["_row"].to_list() == [4, 5]


def test_quotation_marks_in_plain_tab_separated_text_are_text(tmp_path):
    write(tmp_path, {"t.tsv": 'id\ttext\n1\t"No," she said\n2\t"Unclosed\n3\tThird\n'})
    texts = read_table(tmp_path / "t.tsv")["text"]
    assert texts.to_list() == ['"No," she said', '"Unclosed', "Third"]


def test_nested_json_is_flattened_and_long_numbers_keep_their_digits(tmp_path):
    record = {"_id": "f", "id": 1234567890123456789012, "user": {"name": "A"}, "tags": ["x", "y"]}
    write(tmp_path, {"t.jsonl": json.dumps(record)})
    assert read_table(tmp_path / "t.jsonl").to_dicts() == [
        {"id_2": "f", "id": "1234567890123456789012", "user_name": "A", "tags": "x\ny"}
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", CLEAN.encode("cp1252"), "line 2 is not UTF-8.*`encoding`"),
        ("t.csv", 'id,text\n1,fine\n2,"never closed\n3,lost\n', "row 3 has a quotation mark"),
        ("t.csv", "id,text\n1,a\n2,b, c\n3,d\n", "row 3 has 3 cells under 2 headers"),
        ("t.csv", 'id,text\n1,"Open\n2,Lost\n3,Shut"\n', "row 2 has an open quotation mark"),
        ("t.csv", "id,text,Text\n1,a,b\n", "two columns named 'text'"),
        ("t.csv", "id,text" + ",c" * limits.MAX_COLUMNS, "over 5,000 columns"),
        ("t.json", '[{"id": 1,', "not valid JSON"),
        ("t.json", "[" * 100_000, "not valid JSON"),
        ("t.jsonl", '{"id": 1}\n{"id": ', "row 2 is not valid JSON"),
        ("t.parquet", "id,text", "not a Parquet file"),
        ("t.xlsx", "id,text", "not really .xlsx"),
        ("t.xlsx", zipped({"a": "b"}), "not a readable workbook"),
        ("t.duckdb", "id,text", "DuckDB"),
        ("t.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cut short"),
        ("t.sav", "id,text", "Stata or SPSS"),
        ("t.xml", "<a><b></a>", "not valid XML"),
        ("t.rds", "id,text", "save it as CSV"),
    ],
    # Packed bytes hold the time, and parallel workers must agree on every test's name.
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_table_gives_one_line_with_the_cause(tmp_path, name, content, message):
    write(tmp_path, {name: content})
    with pytest.raises(UserError, match=message) as caught:
        read_table(tmp_path / name, ["id", "text"])
    assert "\n" not in str(caught.value)


def test_a_named_encoding_leaves_unicode_files_alone(tmp_path):
    write(tmp_path, {"old.csv": CLEAN.encode("cp1252"), "new.csv": CLEAN})
    for name in ("old.csv", "new.csv"):
        assert read_table(tmp_path / name, encoding="cp1252").to_dicts() == ROWS


def test_the_sheet_is_found_by_its_columns_or_else_must_be_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["About", "Some words"])
        for name, column in (("Data", "text"), ("More", "words")):
            sheet = book.add_worksheet(name)
            sheet.write(0, 0, "A title")
            sheet.write_row(2, 1, ["ID", column])
            sheet.write_row(3, 1, [12, name])
    table = read_table(tmp_path / "t.xlsx", ["id", "text"], numbered=True)
    assert table.to_dicts() == [{"_row": 4, "id": "12", "text": "Data"}]
    with pytest.raises(UserError, match=r"several sheets.*Data, More"):
        read_table(tmp_path / "t.xlsx", ["id"])
    assert read_table(tmp_path / "t.xlsx", ["id"], sheet="more")["words"].to_list() == ["More"]


def test_a_stray_cell_in_the_last_corner_of_a_sheet_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "x")
    with pytest.raises(UserError, match="reaches cell XFD1048576"):
        read_table(tmp_path / "t.xlsx")


def test_a_duckdb_table_is_found_by_its_columns_or_its_name(tmp_path):
    with duckdb.connect(tmp_path / "t.duckdb") as database:
        database.sql("""CREATE TABLE "odd "" name" AS SELECT 'a' AS text""")
        database.sql("CREATE TABLE other AS SELECT 1 AS n")
    assert read_table(tmp_path / "t.duckdb", ["text"]).to_dicts() == [{"text": "a"}]
    assert read_table(tmp_path / "t.duckdb", sheet="other").to_dicts() == [{"n": "1"}]
    with pytest.raises(UserError, match="set `sheet`"):
        read_table(tmp_path / "t.duckdb")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["TRUE", "false", "NA"], [True, False, None]),
        (["1", "-20", "n/a", None], [1, -20, None, None]),
        (["1.5", "−3", "#DIV/0!"], [1.5, -3.0, None]),
        (["1,234.5", "7"], [1234.5, 7.0]),
        (["1.234,5", "7"], [1234.5, 7.0]),
        (["2003-09-23"], [date(2003, 9, 23)]),
        (["007", "12"], None),
        (["NA", "US"], None),
        (["yes", "no"], None),
        (["1.1", "1.10"], None),
        (["1.200", "30"], None),
        (["1,200", "30"], None),
        (["12E3", "45E1"], None),
        (["9" * 25], None),
    ],
)
def test_a_column_takes_a_type_only_if_nothing_is_lost(cells, values):
    found = typed(pl.Series(cells)).to_list()
    assert [(type(v), v) for v in found] == [(type(v), v) for v in values or cells]


def test_keys_are_forgiven_only_where_none_could_be_confused():
    def match(wanted, offered):
        return match_keys(pl.DataFrame([wanted]), pl.DataFrame([offered])).to_list()

    assert match(["USA", "007", "x", None], ["7", "usa", None]) == [1, 0, None, None]
    assert match(["ab", "AB"], ["AB"]) == [None, 0]
    assert match(["07"], ["7", "007"]) == [None]
    assert match(["USA"], ["USA\0\0"]) == [0]  # as fixed-width exports pad a value
    ids = pl.Series(["2003/a", "2003/b", "2004/b"])
    assert match_ids(ids, pl.Series(["a.txt", "b", "2004\\b.txt"])).to_list() == [0, None, 2]
