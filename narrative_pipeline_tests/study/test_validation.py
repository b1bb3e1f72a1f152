import csv
import zipfile

import fastexcel
import numpy as np
import openpyxl
import polars as pl
import pytest

from narrative_pipeline.errors import UserError
from narrative_pipeline.study.questions import Question
from narrative_pipeline.study.validation import correction
from narrative_pipeline.study.validation.agreement import agreement_table, confusion_table
from narrative_pipeline.study.validation.coded import read_coded
from narrative_pipeline.study.validation.sheet import draw_sheet, write_sheet
from narrative_pipeline_tests.surveys import QUESTIONS, world

WORLD = world()
LONG = "".join(f"Sentence {number} 😀 goes on.\n" for number in range(4000))
SHEET = pl.DataFrame(
    {
        "document_id": ["007", "=1+1", "long", "<r>x</r>"],
        "draw_probability": [0.001, 0.002, 0.003, 0.004],
        "text": ['=HYPERLINK("x")', "<r><t>x</t></r>", LONG, '关税, "quoted"\nand more'],
    }
)


def coded(tmp_path, content):
    path = tmp_path / "coded.csv"
    path.write_text(content)
    return read_coded(path, QUESTIONS, WORLD.documents)


def test_a_workbook_keeps_text_as_text_and_reads_back(tmp_path):
    path = tmp_path / "sheet.xlsx"
    write_sheet(path, SHEET, QUESTIONS)
    with zipfile.ZipFile(path) as parts:
        assert b"<f>" not in parts.read("xl/worksheets/sheet1.xml")
    sheets = fastexcel.read_excel(path)
    assert sheets.load_sheet("coding").to_polars()["text"][:2].equals(SHEET["text"][:2])
    assert "".join(sheets.load_sheet("texts", header_row=None).to_polars()[:, 1]) == LONG
    book = openpyxl.load_workbook(path)
    menu = book["coding"].data_validations.dataValidation[1]
    choices = book["questions"][menu.formula1.split("!")[1].replace("$", "")]
    assert (str(menu.sqref), [row[0].value for row in choices]) == ("E2:E5", QUESTIONS[1].answers)
    for row in range(2, 5):
        for column, answer in zip("DEFG", ["good", "bad", *["not_addressed"] * 2], strict=True):
            book["coding"][f"{column}{row}"] = answer
    book.save(path)
    found = read_coded(path, QUESTIONS, SHEET)
    assert found.coders[""].tolist() == [[1, 2, 0, 0]] * 3
    assert found.draw_probabilities == pytest.approx([0.001, 0.002, 0.003])


def test_a_csv_sheet_is_inert_whole_and_reads_back(tmp_path):
    path = tmp_path / "sheet.csv"
    write_sheet(path, SHEET, QUESTIONS)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    cells = [cell for row in rows for cell in row.values()]
    assert not any(cell.startswith("=") for cell in cells)
    assert max(len(cell.encode("utf-16-le")) // 2 for cell in cells) <= 32_767
    assert "".join(cell for name, cell in rows[2].items() if name.startswith("text")) == LONG
    pl.DataFrame(rows).with_columns(trade=pl.lit("bad")).write_csv(path)
    found = read_coded(path, QUESTIONS, SHEET)
    assert (found.unknown_ids, found.coders[""].tolist()) == ([], [[2, -1, -1, -1]] * 4)


def test_questions_may_share_a_name_with_the_sheets_columns(tmp_path):
    questions = [Question(id=id_, text="?", options={"a": "A"}) for id_ in ("id", "text", "coder")]
    path = tmp_path / "sheet.csv"
    write_sheet(path, SHEET[:1], questions)
    pl.read_csv(path, infer_schema=False).with_columns(
        pl.lit("a").alias(question.id) for question in questions
    ).write_csv(path)
    assert read_coded(path, questions, SHEET).coders[""].tolist() == [[1, 1, 1]]


def test_a_sheet_is_never_overwritten(tmp_path):
    (path := tmp_path / "sheet.csv").write_text("a week's work")
    with pytest.raises(UserError, match="exists"):
        write_sheet(path, SHEET, QUESTIONS)
    assert path.read_text() == "a week's work"


def test_blanks_are_silence_or_gaps_as_the_coder_uses_them(tmp_path):
    header = "id,trade,taxes,wages\n"
    sparing = coded(tmp_path, header + "d0001,good,,\nd0002,,bad,\nd0003,not_addressed,,\nd0004,,,")
    assert sparing.coders[""].tolist() == [[1, 0, -1, -1], [0, 2, -1, -1], [0, 0, -1, -1]]
    thorough = coded(tmp_path, header + "d0001,good,,not_addressed\nd0002,not_addressed,bad,good")
    assert thorough.coders[""].tolist() == [[1, -1, 0, -1], [0, 2, 1, -1]]
    with pytest.raises(UserError, match="'d0003' is blank"):
        coded(tmp_path, header + "d0001,good,,\nd0002,,bad,\nd0003,,,")


@pytest.mark.parametrize(
    ("content", "message"),
    [("id,trade\nd0001,\n", "no answers yet"), ("id,trade\nx,good\n", "None of the ids")],
)
def test_an_unusable_sheet_says_why(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        coded(tmp_path, content)


def test_several_coders(tmp_path):
    given = {"ann": "good good bad bad", "bo": "good good bad good", "cy": "good bad bad good"}
    lines = [
        f"d000{row},{coder},{answer}"
        for coder, answers in given.items()
        for row, answer in enumerate(answers.split())
    ]
    found = coded(tmp_path, "\n".join(["id,coder,trade", *lines, "gone,ann,bad"]))
    reader = found.coders["ann"]
    rows = agreement_table(reader, found.coders, QUESTIONS)
    assert found.unknown_ids == ["gone"]
    assert rows.row(0)[:6] == (None, "reader", "coders", 4, 0.75, 0.5)
    assert rows.filter(first="reader", second="ann")["kappa"].to_list() == [1, 1]
    assert rows.filter(first="coders")["agreement"][0] == pytest.approx(2 / 3)
    errors = confusion_table(reader, found.coders["bo"], QUESTIONS)
    assert errors.filter(trusted_answer="good", reader_answer="bad")["documents"].item() == 1


def trusted(read, rows, probabilities=None):
    codes, traits = WORLD.codes[rows], WORLD.relevance[:, None]
    misread = np.where(codes == 2, 1, codes)
    read = type(read)(read.rows, np.where(read.codes == 2, 1, read.codes), read.inclusion)
    return correction.trusted_sample(
        read, rows, misread, codes, probabilities, np.arange(600), traits
    )


@pytest.mark.parametrize("origin", ["sheet", "outdated sheet", "read", "corpus"])
def test_each_kind_of_validation_sample_corrects_the_reader(origin):
    estimates = []
    for seed in range(12):
        rng, read = np.random.default_rng(seed), WORLD.read(200, seed=seed)
        rows, probabilities = rng.choice(600 if origin == "corpus" else read.rows, 100, False), None
        if "sheet" in origin:
            frame = pl.DataFrame(
                {"document_id": read.rows, "inclusion_probability": read.inclusion[read.rows]}
            )
            rows, probabilities = (column.to_numpy() for column in draw_sheet(frame, 100, seed))
        if origin == "outdated sheet":
            read = WORLD.read(200, "random", seed + 100)
        both, sample, _ = trusted(read, rows, probabilities)
        shares = WORLD.tables(both, sample, compare=(), speaker=None)["answer_shares"]
        whole = shares.filter(pl.col("year").is_null())
        assert whole["corrected"].all()
        estimates.append(whole.select("share", "low", "high").to_numpy().T)
    share, low, high = np.moveaxis(estimates, 1, 0)
    truth = WORLD.answers.mean(axis=0)
    assert np.abs(share.mean(axis=0) - truth).max() < 0.04
    assert ((low <= truth) & (truth <= high)).mean() >= 0.9


def test_a_hand_picked_or_tiny_sample_corrects_nothing():
    read = WORLD.read(200)
    assert trusted(read, np.argsort(-WORLD.relevance)[:60])[1:] == (None, correction.NOT_RANDOM)
    assert trusted(read, read.rows[:5])[1:] == (None, correction.TOO_FEW)
