from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from narrative_pipeline.models.joint import JointModel
from narrative_pipeline.models.joint.answers import AnswerHead
from narrative_pipeline.models.joint.likelihood import answer_gradients, word_gradients
from narrative_pipeline.models.kernels.mixture import normalise_blocks
from narrative_pipeline.models.narratives.answer_tokens import AnswerTokens
from narrative_pipeline.models.scoring import cross_entropy, one_hot
from narrative_pipeline_tests.planted_answers import plant

RNG = np.random.default_rng(0)
PLANTED, READ = plant(400, speaking=0.9), 150
TOPICS = RNG.dirichlet([0.1] * 80, 3)
COUNTS = sparse.csr_array(RNG.multinomial(60, PLANTED.shares @ TOPICS).astype(np.float32))
EMBEDDINGS = PLANTED.shares @ RNG.normal(size=(3, 20)) + 0.3 * RNG.normal(size=(400, 20))
CODES = np.where(np.arange(400)[:, None] < READ, PLANTED.codes, -1)
FORMS = {
    "words": {"counts": COUNTS},
    "embeddings": {"embeddings": EMBEDDINGS},
    "both": {"counts": COUNTS, "embeddings": EMBEDDINGS},
}


def fit(form, codes=CODES):
    return JointModel(4, 4, 6).fit(codes, PLANTED.n_answers, **form)


def documents(form):
    return form.get("embeddings", form.get("counts"))


def unread_loss(predicted):
    return cross_entropy(predicted[READ:], PLANTED.codes[READ:], PLANTED.n_answers)


FREQUENCY_LOSS = unread_loss(np.tile(one_hot(CODES[:READ], PLANTED.n_answers).mean(0), (400, 1)))


def assert_gradient(function, at, gradient):
    direction, step = np.random.default_rng(1).normal(size=at.shape), 1e-5
    slope = (function(at + step * direction) - function(at - step * direction)) / (2 * step)
    assert (gradient * direction).sum() == pytest.approx(slope, rel=1e-3)


def plainly(observed, x, head, components):
    return (observed * np.log(softmax(x @ head[:-1] + head[-1], axis=1) @ components.T)).sum()


@pytest.mark.parametrize("gradients", [word_gradients, answer_gradients])
def test_gradients_match_finite_differences(gradients):
    rng, observed = np.random.default_rng(0), COUNTS[:30].toarray()
    x, head = rng.normal(size=(30, 5)), rng.normal(size=(6, 3))
    components = rng.dirichlet(np.ones(80), 3).T
    found = gradients(COUNTS[:30] if gradients is word_gradients else observed, x, head, components)
    assert found.log_likelihood == pytest.approx(plainly(observed, x, head, components), rel=1e-5)
    assert_gradient(lambda x: plainly(observed, x, head, components), x, found.x)
    assert_gradient(lambda head: plainly(observed, x, head, components), head, found.head)
    assert_gradient(
        lambda at: plainly(observed, x, head, np.exp(at)), np.log(components), found.counts
    )


def test_the_penalised_gradients_match_finite_differences():
    x = EMBEDDINGS[:READ]
    answers = AnswerHead.start(CODES[:READ], AnswerTokens(PLANTED.n_answers, "answer"), 3, seed=0)
    answers = replace(answers, head=np.random.default_rng(0).normal(size=(21, 3)))
    _, by_head, by_logits = answers.objective(x)

    def at_logits(logits):
        omega = normalise_blocks(np.exp(logits), answers.blocks)
        return replace(answers, omega=omega).objective(x)[0]

    assert_gradient(lambda head: replace(answers, head=head).objective(x)[0], answers.head, by_head)
    assert_gradient(at_logits, np.log(answers.omega), by_logits)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_unread_answers_are_predicted(form, tmp_path):
    model = fit(form)
    predicted = model.predict(documents(form))
    assert unread_loss(predicted) < FREQUENCY_LOSS - 0.15
    assert model.converged_
    np.testing.assert_allclose(
        np.add.reduceat(predicted, np.cumsum([0, *PLANTED.n_answers[:-1]]), 1), 1
    )
    if "counts" in form:
        assert np.mean(model.log_likelihoods_[-5:]) > np.mean(model.log_likelihoods_[:5])
        assert np.corrcoef(TOPICS, model.topics_)[:3, 3:].max(axis=1).min() > 0.9
    model.save(tmp_path / "model")
    alone = JointModel.load(tmp_path / "model").predict(documents(form)[200:201])
    np.testing.assert_allclose(alone, predicted[200:201], atol=1e-4)


@pytest.mark.parametrize("name", ["words", "embeddings"])
def test_unrelated_documents_predict_about_the_frequencies(name):
    order = np.random.default_rng(0).permutation(400)
    form = {key: matrix[order] for key, matrix in FORMS[name].items()}
    assert unread_loss(fit(form).predict(documents(form))) < FREQUENCY_LOSS + 0.02


def test_the_fit_is_the_same_on_any_number_of_threads(monkeypatch):
    results = []
    for threads in (1, 2):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(threads))
        with threadpool_limits(threads):
            results.append(fit(FORMS["words"]).predict(COUNTS))
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_one_read_document_and_empty_ones_give_probabilities(form):
    small = {key: matrix[:4] * np.array([[1], [1], [0], [0]]) for key, matrix in form.items()}
    codes = np.vstack([CODES[:1], CODES[-3:]])
    predicted = JointModel().fit(codes, PLANTED.n_answers, **small).predict(documents(small))
    np.testing.assert_allclose(predicted.sum(axis=1), len(PLANTED.n_answers))


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="no document has an answer"):
        fit(FORMS["words"], np.full_like(CODES, -1))
    with pytest.raises(ValueError, match="a row for each"):
        fit({"counts": COUNTS[:10]})
    with pytest.raises(ValueError, match="finite"):
        fit({"embeddings": EMBEDDINGS * np.nan})
    with pytest.raises(ValueError, match="as in the fit"):
        fit(FORMS["embeddings"]).predict(EMBEDDINGS[:, :5])
