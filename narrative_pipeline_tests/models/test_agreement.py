import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from narrative_pipeline.models.agreement import (
    cohens_kappa,
    confusion,
    krippendorffs_alpha,
    majority,
    votes,
)


@pytest.mark.parametrize("seed", range(5))
def test_kappa_and_alpha_match_the_reference_libraries(seed):
    rng = np.random.default_rng(seed)
    codes = np.where(
        rng.random((4, 50)) < 0.6, rng.integers(3, size=50), rng.integers(-1, 4, (4, 50))
    )
    both = (codes[:2] >= 0).all(axis=0)
    assert cohens_kappa(confusion(codes[0], codes[1], 4)) == pytest.approx(
        cohen_kappa_score(codes[0, both], codes[1, both])
    )
    assert krippendorffs_alpha(votes(codes, 4)) == pytest.approx(
        krippendorff.alpha(np.where(codes < 0, np.nan, codes), level_of_measurement="nominal")
    )


def test_agreement_is_undefined_when_only_one_answer_is_ever_given():
    codes = np.zeros((2, 10), int)
    assert cohens_kappa(confusion(*codes, 3)) is None
    assert krippendorffs_alpha(votes(codes, 3)) is None


def test_ties_and_gaps_have_no_majority():
    codes = np.array([[1, 1, -1, 2], [1, 2, -1, -1], [0, -1, -1, -1]])
    assert majority(votes(codes, 3)).tolist() == [1, -1, -1, 2]
