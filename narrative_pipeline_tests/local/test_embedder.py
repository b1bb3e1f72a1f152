import os
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest

from narrative_pipeline.errors import UserError
from narrative_pipeline.local import embedder as module
from narrative_pipeline.local.embedder import load_embedder

TEXTS = ["Duties on imports rose.", "The tariff was raised.", "A cat sat.", "", "long " * 9000]


def refuse(*args, **options):
    raise ConnectionError("no network")


@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_vector_depends_on_nothing_but_its_text(language, tmp_path, monkeypatch):
    embedder = load_embedder([language], tmp_path / "first")
    together = embedder.embed(TEXTS)
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-6)
    assert together[0] @ together[1] > together[0] @ together[2] + 0.3

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    again = load_embedder([language], tmp_path / "second")
    assert (np.vstack([again.embed([text]) for text in TEXTS]) == together).all()


def test_cached_vectors_need_no_model_and_a_failed_download_is_explained(tmp_path, monkeypatch):
    first = load_embedder(["en"], tmp_path).embed(TEXTS[:2])
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args, **options: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    embedder = load_embedder(["en"], tmp_path)
    assert (embedder.embed([TEXTS[1], "Duties on\nimports  rose."]) == first[::-1]).all()
    assert embedder.embed([]).shape == (0, 384)
    with pytest.raises(UserError, match=r"Cannot download .* check the connection"):
        embedder.embed(["Something new."])


def test_the_choice_of_embedder(tmp_path, monkeypatch):
    assert "multilingual" not in load_embedder(["en"], tmp_path).name
    assert "multilingual" in load_embedder(["en", "zh"], tmp_path).name
    assert "multilingual" in load_embedder(["en"], tmp_path, "multilingual").name
    assert load_embedder(["en"], tmp_path, "none") is None
    with pytest.raises(UserError, match="choose auto"):
        load_embedder(["en"], tmp_path, "minilm")
    monkeypatch.setattr(module, "has_local_models", lambda: False)
    assert load_embedder(["en"], tmp_path) is None


def test_loads_without_torch_and_with_telemetry_off(tmp_path):
    script = (
        "import os, sys; from narrative_pipeline.local.embedder import load_embedder\n"
        "assert 'onnxruntime' not in sys.modules and os.environ['ORT_DISABLE_TELEMETRY'] == '1'\n"
        "load_embedder(['en'], sys.argv[1]).embed(['a']); assert 'torch' not in sys.modules"
    )
    clean = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    subprocess.run([sys.executable, "-c", script, tmp_path], env=clean, check=True)
