import numpy as np
import pytest
from scipy.special import softmax

from narrative_pipeline.models.in_context import InContextModel
from narrative_pipeline.models.scoring import cross_entropy, one_hot

N_ANSWERS = np.array([2, 3, 4, 3])


def planted(count):
    rng = np.random.default_rng(0)
    sides = rng.integers(2, size=count)
    embeddings = rng.normal(size=(count, 6))
    embeddings[:, 0] += 4 * sides
    noise = rng.integers(-1, N_ANSWERS, (count, 4))
    return embeddings, np.where(rng.random((count, 4)) < 0.8, sides[:, None], noise)


@pytest.fixture(scope="module")
def small():
    embeddings, codes = planted(14)
    model = InContextModel(3, layers=3, dimensions=2, max_steps=10).fit(
        embeddings, codes, N_ANSWERS
    )
    model.parameters_["step"] = np.array(2.0)
    return model, embeddings / 4, codes


def test_gradients_agree_with_finite_differences(small):
    model, points, codes = small
    given = one_hot(codes, N_ANSWERS)
    _, slopes = model.loss(model.parameters_, points, given, 9)
    for name, values in model.parameters_.items():
        for place in np.ndindex(values.shape):
            nudge = np.zeros(values.shape)
            nudge[place] = 1e-6
            up, down = (
                model.loss(model.parameters_ | {name: values + move}, points, given, 9)[0]
                for move in (nudge, -nudge)
            )
            assert slopes[name][place] == pytest.approx((up - down) / 2e-6, abs=1e-7)


def test_layers_follow_equation_12_and_never_see_a_predicted_documents_answers(small):
    model, x, codes = small
    now, context = model.parameters_, 9
    omega = [
        softmax(part, axis=1) for part in np.split(now["profiles"], N_ANSWERS.cumsum()[:-1], 1)
    ]
    g = np.tile(now["start"], (len(x), 1))
    for _ in range(3):
        moved = g.copy()
        for j, i, q in np.ndindex(len(x), context, 4):
            if i != j and codes[i, q] >= 0:
                posterior = softmax(g[i]) * omega[q][:, codes[i, q]]
                kernel = np.exp(-((x[j] @ now["queries"] - x[i] @ now["keys"]) ** 2).sum() / 2)
                pull = posterior / posterior.sum() - softmax(g[i])
                moved[j] += np.exp(now["step"]) / context * pull / 4 * kernel
        g = moved
    predicted = softmax(g[context:], axis=1) @ np.hstack(omega)
    loss, _ = model.loss(now, x, one_hot(codes, N_ANSWERS), context)
    assert loss == pytest.approx(cross_entropy(predicted, codes[context:], N_ANSWERS))


def test_extrapolates_planted_narratives_and_survives_saving(tmp_path):
    embeddings, codes = planted(400)
    model = InContextModel(3).fit(embeddings[:200], codes[:200], N_ANSWERS)
    predicted = model.predict(embeddings[200:])
    rates = one_hot(codes, N_ANSWERS).sum(axis=0) / np.repeat((codes >= 0).sum(axis=0), N_ANSWERS)
    blind = cross_entropy(np.tile(rates, (200, 1)), codes[200:], N_ANSWERS)
    assert cross_entropy(predicted, codes[200:], N_ANSWERS) < 0.7 * blind
    assert model.converged_
    model.save(tmp_path / "model")
    assert (InContextModel.load(tmp_path / "model").predict(embeddings[200:]) == predicted).all()
