"""The default path, untouched, against truth from people: a file and a sentence in, findings out.

python -m benchmarks.suite [SUBJECT or KIND ...] [--unseen] [--folder FOLDER] [--redraft]

Each subject is a project that is kept, so a second run does only what has changed.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.common import RESULTS, data_path, record
from narrative_pipeline import Project, UserError

# The analyst's prompts and its choice of remarks were worked out on these, and on no other.
SEEN = {"d031", "d204", "d426", "d519", "a00", "a04", "a08", "a12", "cards", "neurips", "ukraine"}
CARDS_PARAGRAPHS, ABSTRACTS = 400, 80
SMALL_SIDE = 0.4
SURE = 0.9  # of a document, in one narrative


class Subject(NamedTuple):
    name: str
    kind: str
    interest: str
    documents: pl.DataFrame  # id, text, and whether people put it on the `side`


def subjects() -> Iterator[Subject]:
    speeches = pl.read_parquet(data_path("debates/speeches.parquet")).sort("id")
    for (name, interest), debate in speeches.group_by("debate", "interest", maintain_order=True):
        yield Subject(name, "debates", interest, debate.with_columns(side=pl.col("vote") == "yea"))
    arguments = pl.read_csv(data_path("arguments/arguments.csv"))
    for number, ((topic,), posts) in enumerate(arguments.group_by("topic", maintain_order=True)):
        sided = posts.with_columns(side=pl.col("stance") > 0)
        yield Subject(f"a{number:02}", "arguments", topic, sided)
    paragraphs = pl.read_parquet(data_path("cards/paragraphs.parquet")).filter(split="test")
    sample = paragraphs.sample(CARDS_PARAGRAPHS, seed=0)
    contrarian = sample.with_columns(side=pl.col("subclaim") != "0_0")
    yield Subject("cards", "cards", "Climate change", contrarian)
    coalition = pl.read_csv(data_path("iraq/coalition.csv"), infer_schema=False)
    members = coalition.filter(pl.col("coalition") == "true")["country"]
    addresses = pl.scan_parquet(data_path("ungdc/speeches.parquet")).filter(
        pl.col("year").is_between(2002, 2007)
    )
    # A speech that never mentions the war has no side to find.
    is_member = pl.col("country").is_in(members.implode())
    side = pl.when(pl.col("text").str.contains("Iraq")).then(is_member)
    yield Subject("iraq", "iraq", "The Iraq War", addresses.with_columns(side=side).collect())
    yield from _without_two_sides()


def _without_two_sides() -> Iterator[Subject]:
    """Nobody has labelled these. Their headlines are to be read."""
    unknown = pl.lit(None, pl.Boolean)
    abstracts = pl.read_parquet(data_path("neurips/abstracts.parquet")).sort("id")
    sample = abstracts.sample(ABSTRACTS, seed=0).with_columns(side=unknown)
    yield Subject("neurips", "unlabelled", "Machine learning", sample)
    addresses = pl.scan_parquet(data_path("ungdc/speeches.parquet")).filter(year=2022)
    lopsided = addresses.with_columns(side=unknown).collect()
    yield Subject("ukraine", "unlabelled", "The war in Ukraine", lopsided)


def open_project(subject: Subject, folder: Path) -> Project:
    if (folder / "narratives.yaml").exists():
        return Project(folder)
    # The project is given nothing that tells the side.
    texts = subject.documents.select(pl.col("id").cast(pl.String), "text")
    return Project.create(folder, texts, subject.interest)


def measure(subject: Subject, project: Project) -> dict[str, Any]:
    try:
        headline = next(iter(project.run().findings.values()))[0]
    except UserError as error:
        return {"AUC": 0.5, "headline": f"Error: {error}"}
    truth = subject.documents.select(document_id=pl.col("id").cast(pl.String), side="side")
    truth = truth.drop_nulls()
    if truth.is_empty():
        return {"AUC": None, "narratives": len(project.table("narratives")), "headline": headline}
    shares = project.table("document_narratives").pivot(
        "narrative_id", index="document_id", values="share"
    )
    narratives = shares.columns[1:]
    # A document that is given no shares counts as undecided.
    scored = truth.join(shares, on="document_id", how="left").fill_null(strategy="mean")
    areas = {name: roc_auc_score(scored["side"], scored[name]) for name in narratives}
    overall = project.sql(
        "SELECT narrative_id, share FROM prevalence WHERE year IS NULL AND group_by IS NULL "
        "AND share IS NOT NULL ORDER BY share DESC"
    )
    row = {
        "AUC": max((max(area, 1 - area) for area in areas.values()), default=0.5),
        "narratives": len(narratives),
    }
    if len(overall) > 1:
        largest, share = overall.row(0)
        is_its = scored["side"] == (areas[str(largest)] >= 0.5)
        its_side, gaps = is_its.mean(), (scored[str(largest)] - is_its).abs()
        row |= {
            "largest": share,
            "its side": its_side,
            "surely misplaced": (gaps > SURE).mean(),
            "wrong majority": bool(share > 0.5 and its_side < SMALL_SIDE),
        }
    return row | {"headline": headline}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="such as d204, a07, debates, arguments or cards")
    parser.add_argument("--unseen", action="store_true", help="leave out the subjects of SEEN")
    parser.add_argument("--folder", type=Path, default=RESULTS / "suite")
    parser.add_argument("--redraft", action="store_true", help="design the questions again")
    arguments = parser.parse_args()
    rows = []
    for subject in subjects():
        is_named = not arguments.only or {subject.name, subject.kind} & set(arguments.only)
        if not is_named or (arguments.unseen and subject.name in SEEN):
            continue
        project, start = open_project(subject, arguments.folder / subject.name), sum(os.times()[:4])
        if arguments.redraft:
            # The ledger would give the old reply, even to a prompt that has been reworded.
            ledger = project.store.ledger
            for path in [*project.path.glob("questions/*"), *ledger.parent.glob(f"{ledger.name}*")]:
                path.unlink()
        row = {"subject": subject.name, "kind": subject.kind, "seen": subject.name in SEEN}
        rows.append(row | measure(subject, project) | {"CPU s": round(sum(os.times()[:4]) - start)})
        print(rows[-1], flush=True)
    if not rows:
        parser.error("no subject has such a name")
    record("suite", rows)
    means = pl.DataFrame(rows).group_by("kind", "seen", maintain_order=True)
    record("suite_means", means.agg(subjects=pl.len(), AUC=pl.mean("AUC")).to_dicts())


if __name__ == "__main__":
    main()
