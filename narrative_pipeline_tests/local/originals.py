"""What the models give in PyTorch, kept so that tests can compare our graphs without it.

python -m narrative_pipeline_tests.local.originals  (needs the encoder extra; for new adapters)
"""

from pathlib import Path

import numpy as np

from narrative_pipeline.local import entailment
from narrative_pipeline.local.embedder import LargeEnglishEmbedder, MultilingualEmbedder
from narrative_pipeline.study.readers.local_weights import ENGLISH, MULTILINGUAL

FILE = Path(__file__).with_suffix(".npz")
CLAIM = "Taxes should be lower."
# Long enough for distances that share a bucket, and for truncation.
LONG = " ".join(f"In week {week} the harbour was deepened again." for week in range(40))
TEXTS = ["We must cut taxes at once.", "We must raise taxes at once.", "Il pleut à Lyon.", LONG]
PAIRS = [(text, CLAIM) for text in TEXTS]
EMBEDDERS = [LargeEnglishEmbedder, MultilingualEmbedder]
CLASSIFIERS = [ENGLISH.entailment, MULTILINGUAL.entailment]


def key(model):
    return f"{model.name.rpartition('/')[2]} {model.revision}"


def checked(pairs, model, network):
    return entailment.log_odds(network(list(map(model.token_ids, pairs))))


def embedded(kind):
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(kind.name, revision=kind.revision)
    model = AutoModel.from_pretrained(kind.name, revision=kind.revision, dtype=torch.float32).eval()
    limits = {"truncation": True, "max_length": kind.max_tokens, "return_tensors": "pt"}
    with torch.inference_mode():
        tokens = [model(**tokenizer(text, **limits)).last_hidden_state[0] for text in TEXTS]
    return np.array([vectors.mean(axis=0).numpy() for vectors in tokens])


if __name__ == "__main__":
    outputs = {key(kind): embedded(kind) for kind in EMBEDDERS} | {
        key(model): checked(PAIRS, model, entailment.torch_network(model, "cpu"))
        for model in CLASSIFIERS
    }
    np.savez_compressed(FILE, **{name: rows.astype(np.float16) for name, rows in outputs.items()})
