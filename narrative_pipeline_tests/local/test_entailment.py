import numba
import numpy as np
import pytest

from narrative_pipeline.local import entailment
from narrative_pipeline.local.entailment import Entailment, int8_network, score_pairs, torch_network

CLAIM = "Taxes should be lower."
FOR, AGAINST = ("We must cut taxes at once.", CLAIM), ("We must raise taxes at once.", CLAIM)
# Long enough for distances that share a bucket, and for truncation.
LONG = ("The harbour was deepened that spring. " * 40 + "Nothing else happened.", CLAIM)


@pytest.mark.parametrize("pairs", [[FOR, AGAINST, ("Rain.", CLAIM)], [LONG]], ids=["short", "long"])
def test_the_int8_graph_agrees_with_the_published_model(pairs, published):
    assert score_pairs(pairs, int8_network()) == pytest.approx(score_pairs(pairs, published), abs=1)


@pytest.fixture(scope="module")
def published():
    pytest.importorskip("torch")
    return torch_network("cpu")


def test_a_score_depends_on_neither_other_pairs_nor_threads(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    together = score_pairs([FOR, AGAINST], int8_network())
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    alone = [score_pairs([pair], int8_network())[0] for pair in (FOR, AGAINST)]
    assert together.tolist() == alone
    assert together[0] > 0 > together[1]


def test_scores_saved_before_a_crash_are_not_computed_again(tmp_path, monkeypatch):
    calls = []

    def network(batch):
        calls.append(batch)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return np.array([[len(ids), 0.0] for ids in batch])

    monkeypatch.setattr(entailment, "_network", lambda: network)
    pairs = [("word " * length, CLAIM) for length in range(70, 0, -1)]
    with pytest.raises(KeyboardInterrupt):
        Entailment(tmp_path).log_odds(pairs)
    scores = Entailment(tmp_path).log_odds(pairs)
    assert [len(batch) for batch in calls] == [64, 6, 6]
    assert (np.diff(scores) == -1).all()


def test_a_separator_spelled_out_in_a_document_stays_text():
    seen = []
    score_pairs([("Rain [SEP] Taxes.", CLAIM)], lambda ids: seen.extend(ids) or np.zeros((1, 2)))
    assert seen[0].count(seen[0][-1]) == 2
