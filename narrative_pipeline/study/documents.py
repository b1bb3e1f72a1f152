"""From the corpus's files to documents and word counts, by year and language."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from xxhash import xxh3_128_hexdigest

from narrative_pipeline.corpus.bulk import LENGTH
from narrative_pipeline.corpus.counts import count_words
from narrative_pipeline.corpus.loading import Corpus, OpenCorpus, help_to_parse, open_corpus
from narrative_pipeline.corpus.text.batching import batches_by_size
from narrative_pipeline.digest import digest
from narrative_pipeline.engine.graph import partition_name
from narrative_pipeline.engine.rows import runs
from narrative_pipeline.engine.step import Output
from narrative_pipeline.models.kernels.threads import in_threads
from narrative_pipeline.store.frames import add_frames, add_table, scan
from narrative_pipeline.store.manifest import batch_name
from narrative_pipeline.store.tables.corpus import DOCUMENTS, REJECTED_DOCUMENTS
from narrative_pipeline.study import checks, file_checks
from narrative_pipeline.study.context import StudyContext

INDEX = ["document_id", "text_hash", "language", "year", "copy_of"]
BATCH_DOCUMENTS, BATCH_BYTES = 25_000, 16_000_000
_STORED_AT_ONCE = 4  # files


class _File(NamedTuple):
    name: str
    partition: str
    documents: int
    text_bytes: int


def read_files(context: StudyContext) -> Output:
    store, previous = context.store, context.previous
    earlier = scan([context.file(previous, "index")]) if previous else None
    originals = None if earlier is None else earlier.filter(pl.col("copy_of").is_null())
    with open_corpus(
        context.node.graph.corpus, store.root, store.corpus_cache, originals
    ) as opened:
        corpus = opened.listed
        output = _stored(context, opened)
    index = scan([cast(Path, output.objects["index"])])
    lists = None if earlier is None else (_hashed(index), _hashed(earlier))
    output.tables[REJECTED_DOCUMENTS] = corpus.rejected
    output.refitted = lists is None or _was_replaced(context, *lists)
    output.facts = {
        "documents_in": len(corpus.documents) + len(corpus.rejected),
        "documents_out": len(corpus.documents),
        "copies": corpus.documents["copy_of"].count(),
        "languages": corpus.documents["language"].unique().sort().to_list(),
        "notes": corpus.notes,
        "_columns": [*DOCUMENTS.columns, *opened.metadata],
        **output.facts,
    }
    _judge(context, corpus, lists, output)
    return output


def parse_shard(context: StudyContext, shard: slice) -> None:
    help_to_parse(context.node.graph.corpus, context.store.root, context.store.corpus_cache)


def _stored(context: StudyContext, corpus: OpenCorpus) -> Output:
    """Each partition's documents by their ids, in files of a bounded size; and a list of them."""
    rows, files = _in_files(corpus.listed.documents)
    store, output, partitions = context.store, Output(), dict[str, dict[str, Any]]()
    known = context.previous.facts.get("_files", {}) if context.previous else {}
    contents: dict[str, str] = {}

    def keep(named: tuple[str, pl.DataFrame]) -> tuple[str, Path]:
        name, batch = named
        content = _content(batch.drop("text"))
        if context.previous and known.get(name) == content:
            return content, context.file(context.previous, name)
        return content, store.files / add_table(store, DOCUMENTS, batch)

    def listed() -> Iterator[pl.DataFrame]:
        batches = corpus.in_batches(rows, [file.documents for file in files])
        for start in range(0, len(files), _STORED_AT_ONCE):
            some = [(file, next(batches)) for file in files[start : start + _STORED_AT_ONCE]]
            kept = in_threads(keep, ((file.name, batch) for file, batch in some))
            for (file, batch), (content, path) in zip(some, kept, strict=True):
                contents[file.name], output.objects[file.name] = content, path
                facts = partitions.setdefault(file.partition, {"documents": 0, "files": []})
                facts["documents"] += len(batch)
                facts["files"].append(len(batch))
                facts["rows"] = digest(facts.get("rows"), content)
                facts["texts"] = digest(facts.get("texts"), _content(batch.select("text_hash")))
                yield batch.select(INDEX)

    output.objects["index"] = store.files / add_frames(store, listed())
    output.facts = {
        "_partitions": partitions,
        "_files": contents,
        "_batches": _batches(files),
        "_bytes": sum(file.text_bytes for file in files),
    }
    return output


def _in_files(documents: pl.DataFrame) -> tuple[pl.DataFrame, list[_File]]:
    keys = ["language", "year"]
    found = documents.group_by(keys).len().rows()
    partitions = sorted((partition_name(*row[:2]), *row) for row in found)
    schema = documents.select(keys).schema
    places = pl.DataFrame([row[1:3] for row in partitions], schema, orient="row").with_row_index()
    place = documents.select(keys).join(places, keys, nulls_equal=True, maintain_order="left")
    documents = documents.sort(place["index"], "document_id")
    lengths, files = documents[LENGTH].to_numpy(), []
    sizes = [int(row[-1]) for row in partitions]
    for (name, *_), rows in zip(partitions, runs(sizes), strict=True):
        for number, part in enumerate(batches_by_size(lengths[rows], BATCH_BYTES, BATCH_DOCUMENTS)):
            theirs = lengths[rows][part]
            size = int(theirs.sum(dtype=np.int64))
            files.append(_File(batch_name(name, number), name, len(theirs), size))
    return documents, files


def _hashed(index: pl.LazyFrame) -> pl.DataFrame:
    """A list of documents to compare with another, in a quarter of the memory."""
    language = pl.col("language").cast(pl.Categorical)
    return index.select(pl.col("document_id", "text_hash").hash(), language, "year").collect()


def _judge(
    context: StudyContext,
    corpus: Corpus,
    lists: tuple[pl.DataFrame, pl.DataFrame] | None,
    output: Output,
) -> None:
    files, previous = file_checks.counted(corpus.files), context.previous
    output.objects["files"] = files.select("source", *file_checks.COUNTS).sort("source")
    earlier, lost = None, file_checks.Worst(0.0)
    # Under other settings, or in another corpus, the files are not meant to hold what they did.
    is_same = previous and not output.refitted and context.node.holds(previous.reads)
    if previous and lists and is_same and "files" in previous.objects:
        earlier = context.frame(previous, "files")
        lost = file_checks.lost_documents(files, earlier, *lists)
    lengths = corpus.documents.select("language", "year", length=LENGTH)
    share = int(files["set_aside"].sum()) / max(int(files["judged"].sum()), 1)
    found = {
        checks.DUPLICATE_IDS: file_checks.Worst(corpus.duplicate_ids),
        checks.REJECTED_SHARE: file_checks.Worst(share, file_checks.faultiest(files)),
        checks.FAULTY_FILE: file_checks.faulty_file(files, earlier),
        checks.LOST_DOCUMENTS: lost,
        checks.SHORT_TEXTS: file_checks.short_texts(lengths),
    }
    for check, worst in found.items():
        if worst:
            output.measures[check], output.details[check] = worst


def _batches(files: list[_File]) -> list[int]:
    """Small files are worked on together."""
    found: list[list[int]] = []
    for *_, count, size in files:
        if not found or found[-1][0] + count > BATCH_DOCUMENTS or found[-1][1] + size > BATCH_BYTES:
            found.append([0, 0])
        found[-1] = [found[-1][0] + count, found[-1][1] + size]
    return [count for count, _ in found]


def _content(rows: pl.DataFrame) -> str:
    return xxh3_128_hexdigest(f"{rows.dtypes}{rows.write_ndjson()}".encode())


def _was_replaced(context: StudyContext, index: pl.DataFrame, earlier: pl.DataFrame) -> bool:
    """Whether this is another corpus, rather than the same one grown or pruned."""
    staying = len(index.join(earlier, on=["document_id", "text_hash"], how="semi"))
    previous = context.previous
    asked_for = previous and not context.node.holds(previous.reads)
    return 2 * staying < len(earlier) and bool(asked_for or 2 * staying < len(index))


def documents(context: StudyContext) -> Output:
    return Output({DOCUMENTS: _files(context)})


def word_counts(context: StudyContext) -> Output:
    sizes = _file_sizes(context)
    files = {rows.start: file for rows, file in zip(runs(sizes), _files(context), strict=True)}

    def count(batch: slice) -> Output:
        rows = scan([files[batch.start]]).select("text", "language").collect()
        counts = count_words(rows["text"], rows["language"][0])
        return Output(objects={"counts": counts}, facts={"words": int(counts.matrix.sum())})

    return context.by_batch(count, sizes)


def _file_sizes(context: StudyContext) -> list[int]:
    return context.node.graph.partitions(context.manifest)[str(context.partition)]["files"]


def _files(context: StudyContext) -> list[Path]:
    numbers = range(len(_file_sizes(context)))
    return [context.file("corpus_files", batch_name(str(context.partition), n)) for n in numbers]
