"""Files that appear whole or not at all."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from xxhash import xxh3_128


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """Give a fresh path to write to, and remove whatever is left there."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".{uuid4().hex}.draft"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def move_into_place(draft: Path, path: Path) -> None:
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    draft.replace(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` once the block has succeeded."""
    with draft_in(path.parent) as draft:
        yield draft
        move_into_place(draft, path)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()
