"""Low-rank changes to a pretrained model's weights (LoRA), which are added in as it is loaded."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from narrative_pipeline.digest import digest
from narrative_pipeline.store.files import file_digest


@dataclass(frozen=True)
class Adapter:
    """The mean of some members, each of which was trained by itself.

    For each weight that changes, the file has `.up`, (members, outputs, rank), and `.down`,
    (members, rank, inputs).
    """

    file: Path
    member: int | None = None  # to take that one alone

    @cached_property
    def fingerprint(self) -> str:
        return digest(file_digest(self.file), self.member)

    def change(self, name: str) -> Any:
        """What is added to the published tensor of this name."""
        with np.load(self.file) as arrays:
            if f"{name}.up" not in arrays:
                return 0
            members = slice(None) if self.member is None else [self.member]
            up, down = (arrays[f"{name}.{part}"][members].astype("f") for part in ("up", "down"))
        # Not by BLAS, whose rounding depends on the threads.
        return np.einsum("mor,mri->oi", up, down) / len(up)
