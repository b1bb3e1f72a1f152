"""Labelled documents, in a table or in the annotation files of SemEval-2025 Task 10."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import polars as pl

from narrative_pipeline.corpus.files.cells import ROW
from narrative_pipeline.corpus.files.tables import ID_NAMES, find_column, read_table
from narrative_pipeline.corpus.files.unpacking import Content
from narrative_pipeline.corpus.keys import match_ids
from narrative_pipeline.corpus.settings import column_name
from narrative_pipeline.corpus.text.language_codes import guess_languages, settle_languages
from narrative_pipeline.errors import UserError
from narrative_pipeline.methods.taxonomy.entries import Taxonomy, folded
from narrative_pipeline.methods.taxonomy.files import NARRATIVE_NAMES, SUB_NAMES
from narrative_pipeline.methods.taxonomy.tables import NONE, OTHER
from narrative_pipeline.study.validation.sheet import DRAW_PROBABILITY

MOST_LABELLED = 100_000
PICKED = "picked"  # the column that marks a document as no part of a random sample
IDS = (*ID_NAMES, "article_id")
_ORIGINS = ["is_drawn", "is_picked"]
_SEMEVAL_COLUMNS = ("id", "narrative", "sub_narrative", "explanation")


@dataclass(frozen=True)
class Labelled:
    # `row` in the corpus; `text` and `language` of those outside it; a reference `explanation`;
    # whether a coding sheet `is_drawn` it, or somebody `is_picked` it
    documents: pl.DataFrame
    labels: np.ndarray  # bool (documents, leaves)
    unknown_ids: list[str]  # neither in the corpus nor given with a text

    @classmethod
    def nothing(cls, taxonomy: Taxonomy) -> "Labelled":
        schema = {"row": pl.UInt32} | dict.fromkeys(["text", "explanation", "language"], pl.String)
        return cls(
            pl.DataFrame(schema=schema | dict.fromkeys(_ORIGINS, pl.Boolean)),
            np.zeros((0, len(taxonomy.leaves)), bool),
            [],
        )

    @property
    def rows(self) -> np.ndarray:
        """Of those that are in the corpus."""
        return self.documents["row"].drop_nulls().to_numpy().astype(np.intp)

    def texts(self, inside: pl.DataFrame) -> pl.DataFrame:
        """Each one's `text` and `language`. `inside` has those of `rows`."""
        places = self.documents["row"].is_not_null().arg_true()
        return pl.DataFrame(
            [self.documents[name].clone().scatter(places, inside[name]) for name in inside.columns]
        )


def read_labelled(path: Path, taxonomy: Taxonomy, corpus_ids: pl.Series) -> Labelled:
    """Several labels of a document stand in one cell, between semicolons, or in several rows."""
    table = _read_rows(path)
    key = pl.coalesce("id", "text").rank("dense") - 1
    table = table.with_columns(place=key)
    if (count := table["place"].n_unique()) > MOST_LABELLED:
        raise UserError(f"{path} labels {count:,} documents: keep a random {MOST_LABELLED:,}")
    names = Names(taxonomy)
    labels = np.zeros((count, len(taxonomy.leaves)), bool)
    for row, place, narratives, subs in table[ROW, "place", "narrative", "sub_narrative"].rows():
        try:
            if place is None:
                raise ValueError("has neither an id nor a text; fill one in")
            labels[place, names.leaves(narratives, subs)] = True
        except ValueError as error:
            raise UserError(f"{path}: row {row} {error}") from None
    first = pl.col("id", "text", "explanation").drop_nulls().first()
    documents = table.group_by("place").agg(first, pl.col(_ORIGINS).any()).sort("place")
    numbered = corpus_ids.to_frame("id").with_row_index("row")
    found = numbered.select("row", place=match_ids(corpus_ids, documents["id"])).drop_nulls()
    documents = documents.join(found.unique("place"), "place", "left", maintain_order="left")
    usable = documents["row"].is_not_null() | documents["text"].is_not_null()
    if not usable.any():
        raise UserError(
            f"No id in {path} is in the corpus, whose ids look like '{corpus_ids[0]}': correct "
            "them, add the documents to corpus.path, or give their texts in a column 'text'"
        )
    unknown, documents = documents["id"].filter(~usable).to_list(), documents.filter(usable)
    documents = documents.select(
        "row", "text", "explanation", *_ORIGINS, languages_of(documents["text"])
    )
    return Labelled(documents, labels[usable.to_numpy()], unknown)


def languages_of(texts: pl.Series) -> pl.Series:
    unstated = pl.Series(dtype=pl.String).extend_constant(None, len(texts))
    return settle_languages(unstated, guess_languages(texts)).alias("language")


def semeval_labels(labels: pl.DataFrame) -> str:
    """Subtask 2's layout, from rows of taxonomy_labels."""
    is_none, narrative = pl.col("narrative") == NONE, pl.col("narrative")
    sub = pl.col("sub_narrative").fill_null(OTHER).replace(OTHER, "Other")
    named = labels.select(
        _article(),
        coarse=pl.when(is_none).then(pl.lit("Other")).otherwise(narrative),
        fine=pl.when(is_none).then(pl.lit("Other")).otherwise(narrative + ": " + sub),
    )
    joined = pl.all().unique(maintain_order=True).str.join(";")
    return _tab_separated(named.group_by("document_id", maintain_order=True).agg(joined))


def semeval_explanations(explanations: pl.DataFrame) -> str:
    """Subtask 3's layout, from rows of explanations."""
    return _tab_separated(explanations.select(_article(), "explanation"))


def _article() -> pl.Expr:
    return pl.col("document_id").str.replace(r"^.*/", "").str.strip_suffix(".txt") + ".txt"


def _tab_separated(rows: pl.DataFrame) -> str:
    on_one_line = rows.select(pl.all().str.replace_all(r"\s+", " "))
    return on_one_line.write_csv(separator="\t", include_header=False, quote_style="never")


def _read_rows(path: Path) -> pl.DataFrame:
    if (table := _headerless(path)) is None:
        table = read_table(path, [*IDS, *NARRATIVE_NAMES, *SUB_NAMES], numbered=True)
    columns = table.columns
    find_column(columns, NARRATIVE_NAMES, path, "head the labels with it")
    find_column(columns, [*IDS, "text"], path, "head the documents' ids with it")
    spellings = {"id": IDS, "narrative": NARRATIVE_NAMES, "sub_narrative": SUB_NAMES}
    spellings |= {"text": ("text",), "explanation": ("explanation",)}
    table = table.select(
        ROW,
        **{
            name: pl.col(column).is_not_null() if column in columns else pl.lit(False)
            for name, column in zip(_ORIGINS, (DRAW_PROBABILITY, PICKED), strict=True)
        },
        **{
            name: next((pl.col(one) for one in names if one in columns), pl.lit(None, pl.String))
            for name, names in spellings.items()
        },
    )
    # A coding sheet may be left unfinished.
    table = table.filter(pl.col("narrative").is_not_null() | ~pl.col("is_drawn"))
    if table.is_empty():
        raise UserError(f"{path} has no labelled document: fill it in")
    return table


def _headerless(path: Path) -> pl.DataFrame | None:
    """SemEval's annotations are tab-separated, with no header and no quoting."""
    if path.suffix.lower() not in (".txt", ".tsv"):
        return None
    lines = Content(str(path), path.name, path).text(None).split("\n")
    rows = [(row, line.split("\t", 3)) for row, line in enumerate(lines, 1) if line.strip()]
    headers = {column_name(cell) for line in lines[:30] for cell in line.split("\t")}
    if not rows or len(rows[0][1]) < 2 or headers & set(NARRATIVE_NAMES):
        return None
    filled = [[row, *(c.strip() or None for c in [*cells, "", "", ""][:4])] for row, cells in rows]
    schema = {ROW: pl.Int64} | dict.fromkeys(_SEMEVAL_COLUMNS, pl.String)
    return pl.DataFrame(filled, schema, orient="row")


class Names:
    """Finds entries by their names, with or without those of their domain and narrative."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy = taxonomy
        self.narratives: dict[str, set[int]] = {}
        self.subs: dict[str, set[int]] = {}
        for place, leaf in enumerate(taxonomy.leaves):
            sub = leaf.sub_narrative or OTHER
            self.subs.setdefault(folded(sub), set()).add(place)
            for name in (leaf.narrative, taxonomy.narratives[leaf.parent].name):
                self.narratives.setdefault(folded(name), set()).add(leaf.parent)
                self.subs.setdefault(folded(f"{name}: {sub}"), set()).add(place)

    def leaves(self, narratives: str | None, subs: str | None) -> list[int]:
        if narratives is None:
            raise ValueError(f"has no narrative; write {NONE}, or delete the row if it is unread")
        named = [name for name in _split(narratives) if folded(name) not in (NONE, OTHER)]
        parents = {_only(name, _look_up(name, self.narratives, "narrative")) for name in named}
        leaves, parent_of = set(), self.taxonomy.parents
        for name in _split(subs or ""):
            if folded(name) == NONE or (folded(name) == OTHER and not parents):
                continue
            places = _look_up(name, self.subs, "sub-narrative")
            within = {place for place in places if parent_of[place] in parents}
            if not within:
                raise ValueError(f"has '{name}' without its narrative; add that, or remove it")
            if folded(name) != OTHER:
                leaves.add(_only(name, within))
        for parent in sorted(parents - set(parent_of[list(leaves)])):
            narrative = self.taxonomy.narratives[parent]
            if narrative.sub_narratives and not subs:
                raise ValueError(
                    f"has no sub_narrative for '{narrative.label}'; name one, or write {OTHER}"
                )
            leaves.add(int(np.flatnonzero(parent_of == parent)[-1]))
        return sorted(leaves)


def _split(cell: str) -> Iterator[str]:
    return filter(None, map(str.strip, cell.split(";")))


def _look_up(name: str, known: dict[str, set[int]], what: str) -> set[int]:
    if folded(name) not in known:
        near = get_close_matches(folded(name), known, n=1)
        advice = f"did you mean '{near[0]}'?" if near else "correct it, or add it there"
        raise ValueError(f"has the {what} '{name[:200]}', which is not in the taxonomy; {advice}")
    return known[folded(name)]


def _only(name: str, places: set[int]) -> int:
    if len(places) > 1:
        raise ValueError(f"has '{name}', which names several entries; write its parent before it")
    return next(iter(places))
