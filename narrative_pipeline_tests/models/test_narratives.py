import copy
import io

import numpy as np
import pytest

from narrative_pipeline.errors import UserError
from narrative_pipeline.models.narratives import NarrativeModel
from narrative_pipeline_tests.planted_answers import plant

PLANTED = plant()


@pytest.fixture(scope="module")
def model():
    return NarrativeModel(3).fit(PLANTED.codes, PLANTED.n_answers)


def blocks(model):
    return np.split(model.answer_probabilities_, model.tokens_.starts[1:], axis=1)


def test_planted_narratives_are_recovered(model):
    shares = model.transform(PLANTED.codes)
    assert PLANTED.recovery(shares) > 0.9
    assert model.converged_
    assert model.stability_.min() > 0.95
    assert list(model.sizes_) == sorted(model.sizes_, reverse=True)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_allclose([block.sum(axis=1) for block in blocks(model)], 1)


@pytest.mark.parametrize("asked", ["auto", 8])
def test_three_are_found_where_there_are_three(model, asked):
    found = NarrativeModel(asked).fit(PLANTED.codes, PLANTED.n_answers)
    np.testing.assert_array_equal(found.answer_probabilities_, model.answer_probabilities_)
    assert found.held_out_[3] > found.held_out_[5]


def test_spare_narratives_are_kept_on_request_and_are_unstable():
    kept = NarrativeModel(6, merge=False).fit(PLANTED.codes, PLANTED.n_answers)
    assert kept.n_narratives_ == 6
    assert kept.stability_.min() < 0.75


def test_documents_that_tell_other_stories_score_lower(model):
    others = plant(seed=1).codes
    assert model.score(PLANTED.codes) > model.score(others) + 0.2
    own_scores, other_scores = model.score_documents(PLANTED.codes), model.score_documents(others)
    assert np.nanmedian(own_scores) > np.nanquantile(other_scores, 0.9)


@pytest.mark.parametrize("asked", ["auto", 4])
@pytest.mark.parametrize("planting", [{"noise": 1.0}, {"n_narratives": 1}])
def test_no_narratives_are_made_from_noise(asked, planting):
    planted = plant(**planting)
    assert NarrativeModel(asked).fit(planted.codes, planted.n_answers).n_narratives_ == 1


def test_saying_little_is_a_narrative_only_as_published():
    planted = plant(n_narratives=1, speaking=0.9)
    planted.codes[:150, 2:] = 0
    assert NarrativeModel().fit(planted.codes, planted.n_answers).n_narratives_ == 1
    published = NarrativeModel(2, silence="answer").fit(planted.codes, planted.n_answers)
    leading = published.transform(planted.codes).argmax(axis=1)
    assert np.mean(leading == np.repeat([leading[0], 1 - leading[0]], 150)) > 0.97


def test_silent_and_unread_documents_change_nothing(model):
    padding = np.repeat(np.array([[0], [-1]], np.int8), 14, axis=1).repeat(200, axis=0)
    padded = NarrativeModel(3).fit(np.vstack([PLANTED.codes, padding]), PLANTED.n_answers)
    np.testing.assert_allclose(padded.answer_probabilities_, model.answer_probabilities_)
    prior = model.concentration_ / model.concentration_.sum()
    np.testing.assert_allclose(model.transform(padding[[0, -1]]), [prior, prior], atol=1e-6)
    assert not model.salience(padding).any()
    assert np.isnan(model.score_documents(padding)).all()


def test_missing_answers_are_not_silence(model):
    codes = np.where(np.random.default_rng(0).random(PLANTED.codes.shape) < 0.3, -1, PLANTED.codes)
    gappy = NarrativeModel(3).fit(codes, PLANTED.n_answers)
    silence = [np.mean([block[:, 0] for block in blocks(fit)]) for fit in (gappy, model)]
    assert silence[0] == pytest.approx(silence[1], abs=0.03)
    assert PLANTED.recovery(gappy.transform(codes)) > 0.85


@pytest.mark.parametrize("other_questions", [0, 3])
def test_questions_with_one_option_tell_narratives_apart(other_questions):
    rng = np.random.default_rng(0)
    side = np.arange(400) % 2
    talkative = rng.uniform(0.3, 1, (400, 1))
    claims = rng.random((400, 10)) < talkative * np.where(side[:, None] == [0, 1] * 5, 0.8, 0.05)
    others = rng.integers(1, 3, (400, other_questions)) * (rng.random((400, 1)) < talkative)
    codes = np.hstack([claims, others])
    found = NarrativeModel().fit(codes, [2] * 10 + [3] * other_questions)
    assert found.n_narratives_ == 2
    assert abs(np.corrcoef(side, found.transform(codes)[:, 0])[0, 1]) > 0.85
    claimed = np.array([block[:, 1] for block in blocks(found)[:10]])
    assert (claimed.max(axis=1) > 3 * claimed.min(axis=1)).all()


def test_salience_rises_from_silence_to_one(model):
    salience = model.salience(np.tril(np.ones((15, 14), int), -1))
    assert (salience[0], salience[-1]) == (0, 1)
    assert (np.diff(salience) > 0).all()
    assert salience[4] > 0.9


def test_weights_undo_an_uneven_sample(model):
    first = PLANTED.shares[:, 0] > 0.5
    weights = np.where(first, 4.0, 1.0)
    fits = [
        NarrativeModel(3).fit(PLANTED.codes, PLANTED.n_answers, w) for w in (weights, 8 * weights)
    ]
    expected = np.average(PLANTED.shares[:, 0], weights=weights)
    assert fits[0].sizes_[0] == pytest.approx(expected, abs=0.05)
    assert fits[0].sizes_[0] > model.sizes_[0] + 0.15
    np.testing.assert_array_equal(fits[0].sizes_, fits[1].sizes_)


def test_a_document_is_scored_alone(model):
    alone = np.vstack([model.transform(row[None]) for row in PLANTED.codes[:20]])
    np.testing.assert_array_equal(alone, model.transform(PLANTED.codes)[:20])


def test_contributions_point_to_the_leading_narrative(model):
    shares = model.transform(PLANTED.codes)
    row = shares.max(axis=1).argmax()
    codes = PLANTED.codes[row].copy()
    codes[:2] = 0, -1
    pulls = model.contributions(codes)
    assert pulls.sum(axis=0).argmax() == shares[row].argmax()
    assert not pulls[:2].any()
    np.testing.assert_allclose(pulls.sum(axis=1), 0, atol=1e-12)


def leading_ids(model, codes):
    return model.ids_[model.transform(codes).argmax(axis=1)]


def test_ids_follow_an_earlier_fit_when_sizes_and_questions_change(model):
    before = leading_ids(model, PLANTED.codes)
    weights = np.array([1.0, 2.0, 4.0])[before]
    labels = [(q, answer) for q, count in enumerate(PLANTED.n_answers) for answer in range(count)]
    kept = list(range(13, 3, -1))
    codes, n_answers = PLANTED.codes[:, kept], [PLANTED.n_answers[q] for q in kept]
    later = NarrativeModel(3, seed=1).fit(codes, n_answers, weights)
    assert np.mean(leading_ids(later, codes) == before) < 0.5
    with pytest.raises(ValueError, match="different questions"):
        later.match(model)
    later.match(model, labels, [label for q in kept for label in labels if label[0] == q])
    assert list(later.ids_) == [0, 1, 2]
    assert np.mean(leading_ids(later, codes) == before) > 0.9


def test_an_id_goes_with_its_story_and_is_never_reused(model):
    before = leading_ids(model, PLANTED.codes)
    fewer = NarrativeModel(2).fit(PLANTED.codes[before != 1], PLANTED.n_answers).match(model)
    assert list(fewer.ids_) == [0, 2]
    again = copy.deepcopy(model).match(fewer)
    assert list(again.ids_) == [0, 2, 3]
    np.testing.assert_array_equal(leading_ids(again, PLANTED.codes), np.array([0, 3, 2])[before])
    unrelated = NarrativeModel(3).fit(plant(seed=1).codes, PLANTED.n_answers).match(model)
    assert list(unrelated.ids_) == [3, 4, 5]


@pytest.mark.parametrize("silence", ["separate", "answer"])
@pytest.mark.parametrize("merge", [True, False])
@pytest.mark.parametrize(
    "codes",
    [np.zeros((0, 2)), [[1, 2]], [[0, 0]] * 9, [[-1, -1]] * 9, [[1, 1]] * 9, [[1, 0], [0, 2]] * 4],
)
def test_tiny_and_silent_data_give_a_usable_fit(codes, silence, merge):
    codes = np.asarray(codes, np.int8)
    fit = NarrativeModel(3, silence, merge=merge).fit(codes, [2, 3])
    for values in (fit.transform(codes), fit.stability_, fit.sizes_, fit.score(codes)):
        assert np.isfinite(values).all()
    np.testing.assert_allclose(fit.answer_probabilities_.sum(axis=1), 2)
    if merge and silence == "separate":
        assert fit.n_narratives_ == 1
        assert list(copy.deepcopy(fit).match(fit).ids_) == [0]


@pytest.mark.parametrize("asked", ["auto", 8])
@pytest.mark.parametrize(("n_documents", "sides"), [(6, 2), (6, 3), (10, 2), (10, 3)])
def test_a_handful_of_documents_gives_no_more_narratives_than_sides(asked, n_documents, sides):
    codes = np.repeat(1 + np.arange(n_documents)[:, None] % sides, 6, axis=1)
    assert NarrativeModel(asked).fit(codes, [sides + 1] * 6).n_narratives_ == sides
    assert NarrativeModel(asked).fit(codes[:, :2], [sides + 1] * 2).n_narratives_ <= sides


def test_a_large_fit_is_the_same_on_any_number_of_threads(monkeypatch):
    planted, results = plant(12_000), []
    for threads in (1, 3):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(threads))
        fit = NarrativeModel(3).fit(planted.codes, planted.n_answers)
        results.append([fit.transform(planted.codes), fit.answer_probabilities_, fit.stability_])
    np.testing.assert_equal(*results)
    assert planted.recovery(results[0][0]) > 0.9
    np.testing.assert_allclose(fit.concentration_, 0.1, rtol=0.25)


def test_a_saved_model_scores_alike(model):
    file = io.BytesIO()
    model.save(file)
    file.seek(0)
    loaded = NarrativeModel.load(file)
    np.testing.assert_array_equal(loaded.transform(PLANTED.codes), model.transform(PLANTED.codes))
    assert list(loaded.match(model).ids_) == [0, 1, 2]


@pytest.mark.parametrize(
    ("codes", "n_answers", "weights", "message"),
    [
        ([[3]], [3], None, "codes must be integers"),
        ([[-2]], [3], None, "codes must be integers"),
        ([[1.5]], [3], None, "codes must be integers"),
        ([[1, 1]], [3], None, "shaped"),
        ([[0]], [1], None, "n_answers"),
        ([[1]], [3], [np.inf], "weights"),
        ([[1]], [3], [1, 1], "weights"),
    ],
)
def test_bad_arrays_are_refused(codes, n_answers, weights, message):
    with pytest.raises(ValueError, match=message):
        NarrativeModel().fit(codes, n_answers, weights)


@pytest.mark.parametrize("asked", [0, 31, 2.5, "three"])
def test_an_impossible_count_is_refused(asked):
    with pytest.raises(UserError, match="1 to 30, or auto"):
        NarrativeModel(asked)
