import subprocess
import sys

import polars as pl
import pytest

from narrative_pipeline import errors
from narrative_pipeline.errors import UserError
from narrative_pipeline.local import entailment
from narrative_pipeline.study.questions import NOT_ADDRESSED, Question
from narrative_pipeline.study.readers.local_reader import LocalReader

FARES = Question(
    id="fares",
    text="What should happen to fares?",
    options={"up": "Bus fares should be raised.", "down": "Bus fares should be lowered."},
)
SERVICE = Question(id="service", text="How is it?", options={"late": "The buses are late."})
QUOTE = "We must cut the\nprice of a bus ticket."
GARDEN = "My garden is in bloom. " * 25 + "\n\n"  # makes a speech of a post
TEXTS = {
    "cut": f"Good evening 🚌 𝒳 to you all. {QUOTE} {GARDEN}",
    "raise": f"The council has to raise bus fares. {GARDEN}Our buses never arrive on time.",
    "post": "tickets for the bus cost way too much. make them cheaper",
    "silent": "My garden is in bloom.",
    "stop words": "It is what it is.",
    "empty": " ",
}


def frame(texts, language="en"):
    return pl.DataFrame({"document_id": list(texts), "text": list(texts.values())}).with_columns(
        language=pl.lit(language, pl.String)
    )


@pytest.fixture(scope="module")
def cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def answers(cache_dir):
    reading = LocalReader(None, cache_dir).read(frame(TEXTS), [FARES, SERVICE])
    return {(answer.document_id, answer.question_id): answer for answer in reading.answers}


def test_answers_follow_what_the_documents_say(answers):
    assert len(answers) == 2 * len(TEXTS)
    said = {key: found.answer for key, found in answers.items() if found.answer != NOT_ADDRESSED}
    assert said == {
        ("cut", "fares"): "down",
        ("raise", "fares"): "up",
        ("raise", "service"): "late",
        ("post", "fares"): "down",
    }


def test_an_answer_has_an_exact_quote_and_a_confidence(answers):
    found = answers["cut", "fares"]
    assert found.quote == QUOTE == TEXTS["cut"][found.quote_start : found.quote_end]
    assert 0.5 < found.confidence < 1
    assert answers["silent", "fares"].quote is None


def test_an_answer_does_not_depend_on_other_documents(answers, tmp_path):
    alone = LocalReader(None, tmp_path).read(frame(TEXTS)[1], [FARES, SERVICE])
    assert alone.answers == [answers["raise", "fares"], answers["raise", "service"]]


def test_of_a_speech_only_the_studys_passages_are_read_but_a_post_is_read_whole(cache_dir):
    start = TEXTS["raise"].index("Our")
    passages = pl.DataFrame({"document_id": "raise", "start": start, "end": len(TEXTS["raise"])})
    reading = LocalReader(None, cache_dir, passages).read(frame(TEXTS), [FARES, SERVICE])
    spoken = [(a.document_id, a.answer) for a in reading.answers if a.answer != NOT_ADDRESSED]
    assert spoken == [("raise", "late"), ("post", "down")]


def test_a_speech_that_is_largely_on_the_subject_is_read_whole(cache_dir):
    text = TEXTS["raise"]
    passages = pl.DataFrame({"document_id": "raise", "start": len(text) // 2, "end": len(text)})
    reading = LocalReader(None, cache_dir, passages).read(frame(TEXTS)[1], [FARES, SERVICE])
    assert [found.answer for found in reading.answers] == ["up", "late"]


@pytest.mark.parametrize(
    "text",
    [
        "The mayor keeps repeating that bus fares should be raised. She is wrong.",
        "We were sold a fable. Bus fares should be raised. That was their line, and it was a lie.",
        "RAISING BUS FARES\n\nThe committee met twice this year.",
        "Bus fares should be raised\n\nThe committee met twice this year.",
        "Higher fares.",
    ],
)
def test_a_reported_view_a_heading_and_a_fragment_are_no_evidence(cache_dir, text):
    reading = LocalReader(None, cache_dir).read(frame({"a": text, "b": GARDEN + text}), [FARES])
    assert "up" not in [found.answer for found in reading.answers]


def test_a_view_that_is_only_hinted_to_be_false_is_at_most_a_doubtful_answer(cache_dir):
    text = "The bus company would like you to think that fares must go up."
    texts = frame({"post": text, "speech": GARDEN + text})
    post, speech = LocalReader(None, cache_dir).read(texts, [FARES]).answers
    assert post.answer == NOT_ADDRESSED
    assert speech.answer == NOT_ADDRESSED or speech.confidence < 0.5


def test_rewording_one_question_reads_only_that_one_again(answers, cache_dir, monkeypatch):
    scored, score = [], entailment.EntailmentModel.token_ids
    monkeypatch.setattr(
        entailment.EntailmentModel,
        "token_ids",
        lambda model, pair: scored.append(pair) or score(model, pair),
    )
    reworded = SERVICE.model_copy(update={"options": {"late": "Buses run late."}})
    LocalReader(None, cache_dir).read(frame(TEXTS), [FARES, reworded])
    assert {statement for _, statement in scored} == {"Buses run late."}


def test_having_a_claims_words_is_not_taking_a_side(cache_dir):
    options = {"supports": "The dam is safe.", "opposes": "The dam is not safe."}
    texts = {"neither": "Whether the dam is safe will be studied.", "against": "The dam is unsafe."}
    question = Question(id="dam", text="Is it safe?", options=options)
    reading = LocalReader(None, cache_dir).read(frame(texts), [question])
    assert [found.answer for found in reading.answers] == [NOT_ADDRESSED, "opposes"]


def test_a_cached_reading_loads_no_model(answers, cache_dir):
    script = f"""
import sys, polars
from narrative_pipeline.study.readers.local_reader import LocalReader, Question
documents = polars.DataFrame({frame(TEXTS).to_dict(as_series=False)!a})
reading = LocalReader(None, {str(cache_dir)!a}).read(documents, [{FARES!a}, {SERVICE!a}])
print(reading.answers[0].answer, *{{"torch", "onnxruntime"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "down"


def test_a_language_that_the_models_lack_is_a_failure_and_never_an_answer(tmp_path):
    reading = LocalReader(None, tmp_path).read(frame({"a": "Nauli ni ghali."}, "sw"), [FARES])
    (failure,) = reading.failures
    assert not reading.answers and not failure.will_retry
    assert "'sw'" in failure.reason


def test_statements_of_stop_words_and_a_batch_with_nothing_to_read(cache_dir):
    question = Question(id="so", text="Is it?", options={"yes": "It is."})
    for texts in ({"a": " "}, {"a": "It is what it is."}):
        (found,) = LocalReader(None, cache_dir).read(frame(texts), [question]).answers
        assert found.confidence is None or 0 < found.confidence < 1


def test_a_missing_extra_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    with pytest.raises(UserError, match="'local' extra"):
        LocalReader(None, tmp_path)


def test_corrections_teach_from_the_cache_and_leave_checked_answers_alone(
    answers, cache_dir, monkeypatch
):
    monkeypatch.setattr(entailment, "_network", None)
    copies = frame({f"copy {number}": TEXTS["raise"] for number in range(30)})
    checked = pl.DataFrame({"question_id": ["fares", "service"], "answer": ["up", NOT_ADDRESSED]})
    corrections = copies.join(checked, how="cross")
    reader = LocalReader(None, cache_dir, corrections=corrections)
    reading = reader.read(pl.concat([frame(TEXTS)[1], copies[0]]), [FARES, SERVICE])
    assert [found.answer for found in reading.answers] == ["up", NOT_ADDRESSED, "up", "late"]


@pytest.mark.parametrize(
    "options",
    [
        FARES.options,
        {"up": "Il faut augmenter le prix du bus.", "down": "Il faut baisser le prix du bus."},
    ],
)
def test_other_languages_are_read_whatever_the_statements_are_in(cache_dir, options):
    texts = {"fr": "Nous devons réduire le prix des billets de bus.", "silent": "Il pleut ce soir."}
    others = {"es": "Hay que subir las tarifas del autobús.", "en": "We must cut bus fares now."}
    documents = pl.concat([frame(texts, "fr"), *(frame({k: t}, k) for k, t in others.items())])
    question = FARES.model_copy(update={"options": options})
    reading = LocalReader(None, cache_dir).read(documents, [question])
    assert [found.answer for found in reading.answers] == ["down", NOT_ADDRESSED, "up", "down"]
