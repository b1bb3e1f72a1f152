"""Millions of short documents, from one file to the report: on one machine, and on Dask.

python -m benchmarks.scale [--documents N ...] [--workers N ...] [--folder PATH] [--around]

With --around, the other commands and kinds of study are run too.

The corpora are kept in the folder, if one is given. Workers need PostgreSQL's programs.
"""

import argparse
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl
import yaml
from pyarrow.parquet import ParquetWriter

from benchmarks.common import record
from benchmarks.formats import paragraphs
from benchmarks.pipeline import command, looking

CLAIMS = {
    "warming": {
        "1_1": "Ice is not melting.",
        "1_2": "Cooling is coming.",
        "1_4": "Warming has paused.",
    },
    "cause": {"2_1": "Natural cycles cause warming.", "2_3": "There is no greenhouse effect."},
    "impacts": {"3_1": "The climate is not sensitive.", "3_3": "Carbon dioxide is beneficial."},
    "policy": {"4_1": "Climate policies do harm.", "4_2": "Climate policies do not work."},
    "energy": {"4_4": "Clean energy fails.", "4_5": "We need fossil fuels."},
    "trust": {"5_1": "Climate science is unreliable.", "5_2": "Climate activists are unreliable."},
}
STUDY = {
    "interest": "Climate policy and energy",
    "questions": "questions.yaml",
    "reader": "table:answers.csv",
    "documents": 1000,
    "compare": ["source"],
}
MADE_AT_ONCE = 250_000


def make_corpus(root: Path, count: int) -> None:
    """Spliced CARDS paragraphs, which answer with the claims of their two halves."""
    answers = {
        question: pl.coalesce(
            *(pl.when(pl.col(h).is_in(list(options))).then(h) for h in ("claim_0", "claim_1")),
            pl.lit("not_addressed"),
        )
        for question, options in CLAIMS.items()
    }
    root.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        table, corpus = stack.enter_context((root / "answers.csv").open("wb")), None
        for start in range(0, count, MADE_AT_ONCE):
            made = paragraphs(min(MADE_AT_ONCE, count - start), with_claims=True, seed=start)
            made = made.with_columns(pl.col("id") + start)
            made.select("id", **answers).write_csv(table, include_header=not start)
            rows = made.select("id", "year", "text", source=pl.col("id") % 7).to_arrow()
            corpus = corpus or stack.enter_context(
                ParquetWriter(root / "corpus.parquet", rows.schema)
            )
            corpus.write_table(rows)
    questions = [{"id": q, "text": f"What of {q}?", "options": o} for q, o in CLAIMS.items()]
    (root / "questions.yaml").write_text(yaml.safe_dump({"questions": questions}))


def start_afresh(root: Path, **settings: Any) -> None:
    shutil.rmtree(root / ".narratives", ignore_errors=True)
    (root / "narratives.duckdb").unlink(missing_ok=True)
    settings = {"corpus": {"path": "corpus.parquet"}, "studies": {"climate": STUDY}} | settings
    (root / "narratives.yaml").write_text(yaml.safe_dump(settings))


def around(root: Path) -> list[dict[str, Any]]:
    """On a finished project, which is then set up otherwise."""
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            command("effects", "effects", "narratives ~ C(source) + year", root),
            command("export", "export", root, "--to", scratch, "--format", "parquet"),
            command("init", "init", f"{scratch}/new", "--corpus", root / "corpus.parquet"),
        ]
    entries = [{"name": said, "definition": said} for o in CLAIMS.values() for said in o.values()]
    (root / "taxonomy.yaml").write_text(yaml.safe_dump({"narratives": entries}))
    known = {"known": {"taxonomy": "taxonomy.yaml", "compare": ["source"]}}
    start_afresh(root, studies=known, models={"embedder": "none"})
    rows.append(command("a taxonomy, with no embedder", "run", root))
    pl.DataFrame({"source": range(7), "owner": list("aabbbcc")}).write_csv(root / "sources.csv")
    joined = {"path": "corpus.parquet", "metadata": [{"path": "sources.csv", "key": "source"}]}
    for name, corpus in (("with metadata", joined), ("and split", joined | {"split": 200})):
        start_afresh(root, corpus=corpus)
        rows.append(command(f"documents, {name}", "run", root, "--until", "documents"))
    return rows


def on_workers(root: Path, name: str, count: int) -> dict[str, Any]:
    """Each worker is held to one core of its own."""
    from narrative_pipeline_tests.cluster.servers import postgres, scheduler
    from narrative_pipeline_tests.processes import running
    from narrative_pipeline_tests.town import command as words

    with ExitStack() as stack:
        os.environ["NARRATIVES_POSTGRES"] = stack.enter_context(postgres())
        address = stack.enter_context(scheduler())
        start_afresh(root, cluster={"scheduler": address, "workers": count})
        for core in sorted(os.sched_getaffinity(0))[:count]:
            pinned = ["taskset", "--cpu-list", str(core), *words("worker", root)]
            stack.enter_context(running(pinned))
        # Up to the evidence every step is per document. Then come the rounds, with their fits.
        first = command("", "run", root, "--until", "document_evidence")["seconds"]
        rest = command("", "run", root)["seconds"]
    return {"command": name, "workers": count, "to the evidence": first, "in all": first + rest}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--documents", type=int, nargs="+", default=[250_000, 1_000_000])
    parser.add_argument("--workers", type=int, nargs="+", default=[])
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--around", action="store_true")
    given, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for count in given.documents:
            root, name = (given.folder or Path(scratch)) / str(count), f"run, {count:,} documents"
            if not (root / "questions.yaml").exists():
                make_corpus(root, count)
            start_afresh(root)
            rows += [on_workers(root, name, workers) for workers in given.workers]
            if not given.workers:
                rows += [command(name, "run", root), *looking(root)]
                rows += around(root) if given.around else []
    record("scale_cluster" if given.workers else "scale", rows)


if __name__ == "__main__":
    main()
