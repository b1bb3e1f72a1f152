"""Long works in parts, each of which then stands as a document."""

import re
from bisect import bisect_left, bisect_right

import polars as pl

from narrative_pipeline.corpus.bulk import AT, LENGTH, Bulk
from narrative_pipeline.corpus.copies import signatures
from narrative_pipeline.corpus.files.packs import KEY, Packs
from narrative_pipeline.corpus.files.parsing import HASH, in_batches
from narrative_pipeline.corpus.roles import TEXT
from narrative_pipeline.corpus.settings import SplitSettings
from narrative_pipeline.corpus.text.passages import Span, sentence_spans

# Their public names, and their names in the bulk.
PART_COLUMNS = {name: f"_{name}" for name in ("parent_id", "part", "part_start", "part_end")}
_PARENT, _PART, *_ENDS = PART_COLUMNS.values()
_SCHEMA = {KEY: pl.String, TEXT: pl.String} | dict.fromkeys([_PART, *_ENDS], pl.Int32)


def part_spans(text: str, language: str, size: int, overlap: int) -> list[Span]:
    """Parts of whole sentences, of about `size` characters, that leave out nothing but space."""
    if len(text) <= size:
        return [(0, len(text))]
    units = [unit for span in sentence_spans(text, language) for unit in _units(text, span, size)]
    starts, ends = zip(*units, strict=True)
    spans, first, last = [], 0, -1
    while last < len(units) - 1:
        # Sharing out what remains leaves no stub at the end.
        remaining = len(text) - starts[first]
        count = max(1, round((remaining - overlap) / (size - overlap)))
        goal = starts[first] + overlap + (remaining - overlap) / count
        after = min(bisect_left(ends, goal), len(units) - 1)
        nearest = after - (after > 0 and goal - ends[after - 1] < ends[after] - goal)
        last = max(nearest, last + 1)
        spans.append((starts[first], ends[last]))
        again = bisect_right(starts, ends[last] - overlap) - 1 if overlap else last + 1
        first = max(again, first + 1)
    return spans


def _units(text: str, sentence: Span, size: int) -> list[Span]:
    """A sentence, or its pieces if it is longer than a part, as in an unpunctuated transcript."""
    if sentence[1] - sentence[0] <= size:
        return [sentence]
    piece = re.compile(rf"\S(?:.{{0,{size // 4}}}(?<=\S)(?!\S)|\S{{0,{size // 4}}})", re.DOTALL)
    return [found.span() for found in piece.finditer(text, *sentence)]


def split_documents(
    works: pl.DataFrame, bulk: Bulk, split: SplitSettings, packs: Packs
) -> tuple[pl.DataFrame, Bulk]:
    """The parts' list and their bulk. Each keeps its work's year, language and metadata."""
    metadata = [name for name in bulk.schema if not name.startswith("_")]
    listed, stored = [], []
    for number, (wide, places) in enumerate(bulk.pieces([TEXT, HASH, *metadata], works[AT])):
        parts = _of_some(works[places].drop(AT).hstack(wide), split, packs, f"split-{number}")
        listed.append(parts.select(name for name in works.columns if name != AT))
        stored.append(bulk.set_down(parts.drop(works.columns, strict=False)))
    rows = pl.concat(listed).with_row_index(AT)
    return rows, bulk.with_parts(stored, int(rows[LENGTH].cast(pl.Int64).sum()))


def _of_some(works: pl.DataFrame, split: SplitSettings, packs: Packs, name: str) -> pl.DataFrame:
    recipe = pl.lit(f"{split.characters}-{split.overlap}")
    works = works.with_columns(pl.concat_str(HASH, "language", recipe).alias(KEY))

    def cut(keys: pl.Series) -> pl.DataFrame:
        wholes = works.filter(pl.col(KEY).is_in(keys.implode())).unique(KEY)
        return pl.concat(_parts(batch, split) for batch in in_batches(wholes, TEXT))

    parts = works.drop(TEXT, HASH).join(packs.rows(name, works[KEY], cut), on=KEY).drop(KEY)
    id_, number = pl.col("document_id"), pl.col(_PART).cast(pl.String).str.zfill(4)
    return parts.with_columns(
        id_.alias(_PARENT),
        pl.concat_str(id_, number, separator="#"),
        pl.col(TEXT).str.len_bytes().alias(LENGTH),
    )


def _parts(wholes: pl.DataFrame, split: SplitSettings) -> pl.DataFrame:
    rows = [
        (key, text[start:end], number, start, end)
        for key, text, language in wholes.select(KEY, TEXT, "language").iter_rows()
        for number, (start, end) in enumerate(
            part_spans(text, language, split.characters, split.overlap), 1
        )
    ]
    parts = pl.DataFrame(rows, _SCHEMA, orient="row")
    return parts.hstack(signatures(parts[TEXT]).rename({"text_hash": HASH}))
