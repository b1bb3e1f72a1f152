"""Whether the local extra is there, without importing it."""

from importlib.util import find_spec

EMBEDDER_MODULES = ("huggingface_hub", "tokenizers", "onnxruntime", "onnx", "safetensors")


def has_local_models() -> bool:
    return all(map(find_spec, EMBEDDER_MODULES))
