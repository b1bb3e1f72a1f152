import numpy as np
import pytest

from narrative_pipeline.local.embedder import LargeEnglishEmbedder
from narrative_pipeline.local.entailment import int8_network
from narrative_pipeline.models.vectors import unit_rows
from narrative_pipeline_tests.local.originals import (
    CLASSIFIERS,
    EMBEDDERS,
    FILE,
    PAIRS,
    TEXTS,
    checked,
    key,
)


def original(model):
    with np.load(FILE) as outputs:
        return outputs[key(model)].astype(np.float32)


def cosines(ours, theirs):
    return (unit_rows(ours) * unit_rows(theirs)).sum(axis=1)


@pytest.mark.parametrize("kind", EMBEDDERS, ids=key)
def test_an_embedders_graph_agrees_with_the_published_model(kind, tmp_path):
    assert cosines(kind(tmp_path).embed(TEXTS), original(kind)).min() > 0.98


@pytest.mark.parametrize("model", CLASSIFIERS, ids=key)
def test_a_classifiers_graph_agrees_with_the_model_in_pytorch(model):
    ours = checked(PAIRS, model, int8_network(model))
    assert ours == pytest.approx(original(model), abs=0.6)
    assert ours[0] > 0 > ours[1]


def test_texts_of_one_length_share_a_batch_and_score_as_they_do_alone(tmp_path):
    texts = [f"We must {verb} taxes at once." for verb in ("cut", "raise", "really cut", "lower")]
    pairs, model = [(text, "Taxes should fall.") for text in texts], CLASSIFIERS[0]
    alone = np.hstack([checked([pair], model, int8_network(model)) for pair in pairs])
    assert (checked(pairs, model, int8_network(model)) == alone).all()
    alone = np.vstack([LargeEnglishEmbedder(tmp_path / "alone").embed([text]) for text in texts])
    assert (LargeEnglishEmbedder(tmp_path).embed(texts) == alone).all()
