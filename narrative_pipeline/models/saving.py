"""Saving fitted objects as JSON and arrays in one .npz file, without pickle."""

import json
from pathlib import Path
from typing import IO, Any, ClassVar, Self

import numpy as np
from scipy import sparse

FORMAT = 1


class Saveable:
    """Attributes may be arrays, CSR matrices, other Saveables, and JSON values that hold them."""

    _classes: ClassVar[dict[str, type["Saveable"]]] = {}
    _saved_as: ClassVar[str]

    def __init_subclass__(cls, saved_as: str) -> None:
        """Files know a class by `saved_as`, which never changes, whatever the class is called."""
        if saved_as in Saveable._classes:
            raise TypeError(f"Two classes are saved as {saved_as}")
        cls._saved_as, Saveable._classes[saved_as] = saved_as, cls

    def save(self, file: str | Path | IO[bytes]) -> None:
        if isinstance(file, str | Path):
            # Given a name, NumPy would append ".npz" to it.
            with Path(file).open("wb") as opened:
                return self.save(opened)
        arrays: list[np.ndarray] = []
        layout = json.dumps({"format": FORMAT, "value": _encode(self, arrays)})
        np.savez(file, *arrays, layout=np.frombuffer(layout.encode(), np.uint8), allow_pickle=False)
        return None

    @classmethod
    def load(cls, file: str | Path | IO[bytes]) -> Self:
        with np.load(file, allow_pickle=False) as arrays:
            layout = json.loads(arrays["layout"].tobytes())
            if layout["format"] > FORMAT:
                raise ValueError(f"{file} was saved by a later release: upgrade to open it")
            loaded = _decode(layout["value"], arrays)
        if not isinstance(loaded, cls):
            raise ValueError(f"{file} holds a {type(loaded).__name__}, not a {cls.__name__}")
        return loaded


def _are_strings(items: list[Any]) -> bool:
    """A vocabulary is long, and is JSON as it stands."""
    return set(map(type, items)) <= {str}


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": f"arr_{len(arrays) - 1}"}
    if isinstance(value, np.generic):
        return value.item()
    if sparse.issparse(value):
        parts = [value.data, value.indices, value.indptr]
        return {"csr": _encode(parts, arrays), "shape": value.shape}
    if isinstance(value, Saveable):
        return {"class": value._saved_as, "state": _encode(vars(value), arrays)}
    if isinstance(value, dict):
        return {"items": [[key, _encode(item, arrays)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, list) and not _are_strings(value):
        return [_encode(item, arrays) for item in value]
    return value


def _decode(value: Any, arrays: Any) -> Any:
    match value:
        case list() if not _are_strings(value):
            return [_decode(item, arrays) for item in value]
        case {"array": name}:
            return arrays[name]
        case {"csr": parts, "shape": shape}:
            return sparse.csr_array(tuple(_decode(parts, arrays)), shape=tuple(shape))
        case {"class": name, "state": state}:
            loaded = object.__new__(Saveable._classes[name])
            vars(loaded).update(_decode(state, arrays))
            return loaded
        case {"items": items}:
            return {key: _decode(item, arrays) for key, item in items}
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
    return value
