from dataclasses import replace

import numpy as np
import pytest

from narrative_pipeline.local import entailment
from narrative_pipeline.local.adapter import Adapter
from narrative_pipeline.local.entailment import Entailment
from narrative_pipeline.study.readers.local_weights import ENGLISH

MODEL = ENGLISH.entailment
CLAIM = "Taxes should be lower."
FOR, AGAINST = ("We must cut taxes at once.", CLAIM), ("We must raise taxes at once.", CLAIM)


def counting_tokens(batch):
    """A network whose log odds are the number of tokens."""
    return [np.array([len(ids), 0.0]) for ids in batch]


def test_a_score_depends_on_neither_other_pairs_nor_threads(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "2")
    together = Entailment(tmp_path / "together", MODEL).scores([FOR, AGAINST])
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    alone = [Entailment(tmp_path, MODEL).scores([pair])[0] for pair in (FOR, AGAINST)]
    assert (together == alone).all()


def test_scores_saved_before_a_crash_are_not_computed_again(tmp_path, monkeypatch):
    calls = []

    def network(batch):
        calls.append(batch)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return counting_tokens(batch)

    monkeypatch.setattr(entailment, "_network", lambda model: network)
    monkeypatch.setattr(entailment, "_PAIRS_PER_SAVE", 64)
    pairs = [("word " * length, CLAIM) for length in range(70, 0, -1)]
    with pytest.raises(KeyboardInterrupt):
        Entailment(tmp_path, MODEL).scores(pairs)
    scores = Entailment(tmp_path, MODEL).scores(pairs)
    assert [len(batch) for batch in calls] == [64, 6, 6]
    assert (np.diff(scores) == -1).all()


def test_scores_saved_for_another_adapter_are_not_taken(tmp_path, monkeypatch):
    monkeypatch.setattr(
        entailment, "_network", lambda model: lambda _: [np.array([model.adapter.member, 0.0])]
    )
    models = [replace(MODEL, adapter=replace(MODEL.adapter, member=number)) for number in (0, 1)]
    assert [Entailment(tmp_path, model).scores([FOR])[0] for model in models] == [0, 1]


def test_an_adapter_is_the_mean_of_its_members(tmp_path):
    np.savez(file := tmp_path / "a.npz", **{"w.up": [[[1]], [[3]]], "w.down": [[[1, 0]], [[1, 2]]]})
    assert Adapter(file).change("w").tolist() == [[2, 3]]
    assert Adapter(file, member=1).change("w").tolist() == [[3, 6]]
    assert Adapter(file).change("other") == 0


def test_a_separator_spelled_out_in_a_document_stays_text():
    ids = MODEL.token_ids(("Rain [SEP] Taxes.", CLAIM))
    assert ids.count(ids[-1]) == 2
