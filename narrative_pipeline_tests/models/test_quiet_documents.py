"""Documents that answer little: they are no narrative, and their words speak for them."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from narrative_pipeline.models.narratives.tree import Answered, fit_narratives
from narrative_pipeline.models.narratives.words import Words

COUNT, QUESTIONS = 200, 6
SIDE = np.arange(COUNT) % 3 == 0


def words_of(group, rng):
    """Sixty words, half of which each group uses three times as often."""
    chances = np.where(group[:, None] == (np.arange(60) < 30), 0.24, 0.08)
    used = sparse.csr_array((rng.random(chances.shape) < chances).astype(np.float32))
    return Words([used], np.arange(COUNT))


def answers(asked, rng):
    said = SIDE[:, None] ^ (rng.random((COUNT, QUESTIONS)) < 0.08)
    return ((1 + said) * asked).astype(np.int8)


def told(shares, rows=slice(None)):
    return max(roc_auc_score(SIDE[rows], share[rows]) for share in shares.T)


@pytest.mark.parametrize("declared", [None, [0, 1, -1] * QUESTIONS])
def test_posts_of_one_answer_each_yield_their_sides(declared):
    rng = np.random.default_rng(0)
    codes = answers(np.eye(QUESTIONS, dtype=int)[rng.integers(QUESTIONS, size=COUNT)], rng)
    assert fit_narratives(Answered(codes, [3] * QUESTIONS)).n_narratives_ == 1
    posts = Answered(codes, [3] * QUESTIONS, words=words_of(SIDE, rng), sides=declared)
    model = fit_narratives(posts)
    assert model.n_narratives_ == 2
    assert told(posts.shares(model)) > 0.93


def test_words_that_foretell_no_answer_make_no_sides():
    rng = np.random.default_rng(0)
    codes = answers(np.eye(QUESTIONS, dtype=int)[rng.integers(QUESTIONS, size=COUNT)], rng)
    posts = Answered(codes, [3] * QUESTIONS, words=words_of(rng.random(COUNT) < 0.5, rng))
    assert fit_narratives(posts).n_narratives_ == 1


def test_declared_sides_that_documents_mix_are_none_whatever_their_words():
    rng = np.random.default_rng(0)
    # Everybody is "for" on one question and "against" on another. Only a third follows the words.
    codes = np.column_stack([np.full(COUNT, 1), np.full(COUNT, 2), 1 + SIDE]).astype(np.int8)
    mixed = Answered(codes, [3] * 3, words=words_of(SIDE, rng), sides=[0, 1, -1] * 3)
    assert fit_narratives(mixed).n_narratives_ == 1


def test_quiet_documents_join_the_side_whose_words_they_use():
    rng = np.random.default_rng(0)
    is_quiet = np.arange(COUNT) >= 80
    codes = answers((rng.random((COUNT, QUESTIONS)) < 0.6) & ~is_quiet[:, None], rng)
    # All that the quiet ones say is a platitude, which half of the others say too.
    codes = np.column_stack([codes, is_quiet | (rng.random(COUNT) < 0.5)]).astype(np.int8)
    read = Answered(codes, [3] * QUESTIONS + [2], words=words_of(SIDE, rng))
    model = fit_narratives(read)
    assert model.n_narratives_ == 2
    assert told(read.shares(model), ~is_quiet) > 0.97
    assert told(read.shares(model), is_quiet) > 0.85
    assert model.sizes_[1] == pytest.approx(SIDE.mean(), abs=0.08)


def test_one_who_answers_the_other_side_in_its_words_keeps_its_own_side():
    rng = np.random.default_rng(0)
    codes = answers(rng.random((COUNT, QUESTIONS)) < 0.4, rng)
    read = Answered(codes, [3] * QUESTIONS, None, words_of(SIDE, rng), (), [0, 1, -1] * QUESTIONS)
    model = fit_narratives(read)
    of_the_many = Words([sparse.csr_array(np.arange(60)[None] >= 30)], np.array([COUNT]))
    priors = model.by_words(of_the_many)
    assert 0.8 < priors[0, 0] / priors.sum() < 0.96
    dissent = np.array([[2, 2, 0, 0, 0, 0]], np.int8)
    assert model.transform(dissent, np.full(dissent.shape, 0.8), priors)[0, 1] > 0.5


def test_a_doubtful_answer_moves_a_document_less_than_a_sure_one():
    rng = np.random.default_rng(0)
    model = fit_narratives(Answered(answers(np.ones(QUESTIONS, int), rng), [3] * QUESTIONS))
    lone = np.tile(np.array([2, 0, 0, 0, 0, 0], np.int8), (3, 1))
    shares = model.transform(lone, np.array([[1.0], [0.6], [0.1]]).repeat(QUESTIONS, axis=1))
    assert shares[0, 1] > shares[1, 1] + 0.1 > shares[2, 1] + 0.2


def test_over_many_decades_words_speak_only_where_answers_show_no_sides():
    rng = np.random.default_rng(0)
    lone = np.eye(QUESTIONS, dtype=int)[rng.integers(QUESTIONS, size=COUNT)]
    words = words_of(SIDE, rng)
    for asked, goes_by_words in ((np.ones(QUESTIONS, int), False), (lone, True)):
        model = fit_narratives(Answered(answers(asked, rng), [3] * QUESTIONS, words=words, span=90))
        assert model.n_narratives_ == 2
        assert (model.by_words(words) is not None) == goes_by_words
