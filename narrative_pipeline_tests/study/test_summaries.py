from types import SimpleNamespace

import polars as pl
import pytest

from narrative_pipeline.methods.narratives.naming import name_narratives
from narrative_pipeline.methods.narratives.plain_names import label, still_fits
from narrative_pipeline.methods.narratives.summaries import summarise_plainly
from narrative_pipeline.study.answers import Answer
from narrative_pipeline.study.questions import Question

QUESTIONS = [
    Question(id="dam", text="?", options={"build": "Build the dam.", "stop": "Stop the dam."}),
    Question(id="fish", text="?", options={"thrive": "Fish will thrive", "die": "Fish will die."}),
    Question(id="water", text="?", options={"vital": "Water matters.", "idle": "It is trivial."}),
    Question(id="jobs", text="?", options={"yes": "It brings jobs."}),
    Question(id="vote", text="?", options={"aye": "Aye.", "nay": "Nay."}, outcome=True),
]
FOR, AGAINST = ["build thrive vital aye"] * 10, ["stop die vital nay"] * 10
TYPES = {"quote": pl.String, "quote_start": pl.Int32, "confidence": pl.Float64}


def summarise(narratives, evidence=lambda document, question: {}, copies=None, questions=QUESTIONS):
    """Each narrative is a list of documents, and each document the options that it gives."""
    shares, answers = [], []
    question_of = {option: question.id for question in questions for option in question.options}
    for narrative, documents in enumerate(narratives):
        for number, options in enumerate(documents):
            document = f"{narrative}-{number}"
            for other in range(len(narratives)):
                shares.append((document, other, float(other == narrative), float(bool(options))))
            for option in options.split():
                question = question_of[option]
                answers.append(Answer(document, question, option, **evidence(document, question)))
    ids = list(dict.fromkeys(share[0] for share in shares))
    originals = pl.Series([(copies or {}).get(i) for i in ids], dtype=pl.String)
    return summarise_plainly(
        questions,
        pl.DataFrame({"narrative_id": range(len(narratives))}),
        pl.DataFrame(shares, ["document_id", "narrative_id", "share", "salience"], orient="row"),
        pl.DataFrame(answers, schema_overrides=TYPES),
        pl.DataFrame({"document_id": ids, "copy_of": originals}),
        [0.9] * len(narratives),
    )


def quoted(text, **more):
    return {"quote": text, "quote_start": 0, "quote_end": len(text), **more}


def test_names_and_summaries_hold_what_sets_a_narrative_apart_and_no_outcome():
    summaries = summarise([FOR, AGAINST])
    names = summaries.narratives["name"].to_list()
    assert names == ["Dam: build / Fish: thrive", "Dam: stop / Fish: die"]
    assert summaries.narratives["summary"][0] == (
        "More than any other, it says: Build the dam. Fish will thrive."
    )
    assert summaries.claims.filter(narrative_id=1)["answer"].to_list() == ["stop", "die"]
    assert summaries.quotes.is_empty()
    assert still_fits(names[0], summaries.telling.filter(narrative_id=0))
    assert not still_fits(names[0], summaries.telling.filter(narrative_id=1))


def test_a_name_that_covers_too_few_documents_says_that_there_is_more():
    few = ["build thrive"] * 3 + ["vital"] * 7
    assert summarise([few, AGAINST]).narratives["name"][0].endswith(" / and the like")


def test_telling_answers_are_counts_and_lead_the_others():
    first = ["build thrive yes"] * 4 + ["build die"] * 2 + ["stop", ""]
    second = ["stop thrive"] * 9 + ["build yes"]
    telling = summarise([first, second]).telling.filter(narrative_id=0)
    counts = telling["answer", "given", "asked", "others_given", "others_asked"].rows()
    # Most of the first say that fish thrive, but fewer than of the second.
    assert counts == [("build", 6, 7, 1, 10), ("yes", 4, 7, 1, 10)]


def test_a_lone_narrative_is_no_side():
    summaries = summarise([FOR])
    assert summaries.narratives["name"].to_list() == ["No sides found"]
    assert "do not divide" in summaries.narratives["summary"][0]
    assert summaries.unnamed == {0}


@pytest.mark.parametrize("third", [["vital"] * 9 + ["build"], [""] * 10])
def test_a_leftover_is_never_named(third):
    summaries = summarise([FOR, AGAINST, third])
    assert summaries.narratives["name"][2] == "Narrative 2 (no answer of its own)"
    assert summaries.unnamed == {2}


def test_twins_never_share_a_name():
    summaries = summarise([FOR, FOR, AGAINST])
    assert summaries.narratives["name"].n_unique() == 3
    assert summaries.unnamed == {0, 1}


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("fish_stocks", "will_die", "Fish stocks: will die"),
        ("more_jobs", "yes", "More jobs"),
        ("q12", "stop", "“关税保护了工人”"),
        ("dam", "b", "“关税保护了工人”"),
        ("dam", "5_1", "“关税保护了工人”"),
    ],
)
def test_codes_give_way_to_the_statement(question, answer, expected):
    row = {"question_id": question, "answer": answer, "statement": "关税保护了工人。"}
    assert label(row) == expected


def test_an_analysts_name_is_refused_if_it_restates_an_answer():
    asked, names = [], iter(["Builders of the dam", "stop the dam!"])

    def ask(prompt, shape, **values):
        asked.append(values["answers"])
        return shape(name=next(names))

    plain = summarise([FOR, AGAINST, [""]])
    named = name_narratives(SimpleNamespace(ask=ask), "The dam", QUESTIONS, plain).narratives
    assert named["name"].to_list() == ["Builders of the dam", *plain.narratives["name"][1:]]
    assert len(asked) == 2
    assert "Build the dam. (10 of 10)" in asked[0]


def test_a_small_analysts_name_is_refused_if_it_adds_what_it_was_not_shown():
    names = iter(["Friends of dam building", "Opponents of the Hoover Dam"])
    analyst = SimpleNamespace(ask=lambda prompt, shape, **values: shape(name=next(names)))
    plain = summarise([FOR, AGAINST])
    named = name_narratives(analyst, "The dam", QUESTIONS, plain).narratives
    assert named["name"].to_list() == ["Friends of dam building", plain.narratives["name"][1]]


def test_sides_are_named_by_their_stances_without_asking():
    wishes = {"for": "We should build the dam.", "against": "We should not build it, due to cost."}
    questions = [Question(id="dam", text="?", options=wishes), *QUESTIONS[1:]]
    plain = summarise([["for thrive"] * 10, ["against die"] * 10], questions=questions)
    named = name_narratives(None, "The dam", questions, plain).narratives
    assert named.equals(plain.narratives)
    assert named["name"].to_list() == [
        "Those who would build the dam",
        "Those who would not build it",
    ]


def test_a_side_that_states_no_stance_falls_back_on_its_chief_reason():
    wishes = {"for": "We should build it.", "against": "We should not."}
    questions = [Question(id="stance", text="?", options=wishes), *QUESTIONS]
    analyst = SimpleNamespace(ask=lambda prompt, shape, **values: shape(name="Fans of Hoover"))
    named = name_narratives(analyst, "The dam", questions, summarise([FOR, AGAINST])).narratives
    assert named["name"][0] == "“Build the dam” and the like"


@pytest.mark.parametrize(("name", "taken"), [("The Dam", 0), ("Friends of the dam", 1)])
def test_the_bare_subject_and_a_name_that_is_taken_give_way_to_the_chief_reason(name, taken):
    wishes = {"for": "We should build it.", "against": "We should not."}
    questions = [Question(id="stance", text="?", options=wishes), *QUESTIONS]
    analyst = SimpleNamespace(ask=lambda prompt, shape, **values: shape(name=name))
    named = name_narratives(analyst, "The dam", questions, summarise([FOR, AGAINST])).narratives
    assert named["name"][:taken].to_list() == [name] * taken
    assert named["name"][taken:].str.ends_with("” and the like").all()


def test_quotes_skip_copies_repeats_and_invented_ones():
    summaries = summarise(
        [FOR, AGAINST],
        lambda document, question: quoted(
            "Slogan" if document[0] == "1" else document + question, unsupported=document == "0-9"
        ),
        copies={f"0-{i}": "0-0" for i in range(1, 7)},
    )
    documents = summaries.quotes.filter(narrative_id=0)["document_id"].to_list()
    assert len(documents) == 3
    assert {"0-7", "0-8"} < set(documents)
    assert "0-9" not in documents
    assert summaries.quotes.filter(narrative_id=1)["quote"].to_list() == ["Slogan"]


def test_the_surest_quotes_come_first_and_doubtful_ones_never():
    sure = {"0-3": 0.91, "0-5": 0.97, "0-8": 0.93}
    summaries = summarise(
        [FOR, AGAINST],
        lambda document, question: quoted(document + question, confidence=sure.get(document, 0.85)),
    )
    assert summaries.quotes["document_id"].to_list() == ["0-5", "0-8", "0-3"]


def test_shared_answers_complete_a_name_that_its_own_would_not_cover():
    broad = ["build thrive"] * 3 + ["vital yes"] * 9
    summaries = summarise([broad, ["stop vital yes"] * 4, ["stop die idle"] * 12])
    name = summaries.narratives["name"][0]
    assert name.startswith("Dam: build / ") and "and the like" not in name
    assert "Jobs" in name or "Water: vital" in name
    assert still_fits(name, summaries.telling.filter(narrative_id=0))
