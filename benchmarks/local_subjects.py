"""Labelled subjects, for teaching the local reader and for scoring it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import zip_longest
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import yaml

from benchmarks.common import RESULTS, data_path
from narrative_pipeline.commands.scaffold import create_demo
from narrative_pipeline.local.entailment import Pair
from narrative_pipeline.study.questions import NOT_ADDRESSED, Question

LABELS = Path(__file__).parent / "local_labels"
CACHE = RESULTS / "local_cache"  # of the pretrained models' outputs
ARGUMENTS_PER_SUBJECT = 90
_FEW_EXCERPTS = 30  # up to which each is asked in both wordings; beyond, in one of them
_SUPPORT = {"states": 1.0, "suggests": 0.5, "reports": 0.0}
# A document takes an option if one sentence states it, or three suggest it.
_VOTES = {1.0: 3, 0.5: 1, 0.0: 0}


@dataclass(frozen=True)
class Label:
    """What a stretch of a document does for a statement, which is numbered across the questions."""

    start: int
    end: int
    statement: int
    support: float  # NaN if nobody judged it


@dataclass(frozen=True, eq=False)
class Subject:
    """One way of asking about a subject. Ways that share a `name` are held out together."""

    name: str
    kind: str
    interest: str | None
    questions: list[Question]
    texts: dict[str, str]
    labels: dict[str, list[Label]] = field(default_factory=dict)

    @property
    def documents(self) -> pl.DataFrame:
        rows = {"document_id": list(self.texts), "text": list(self.texts.values())}
        return pl.DataFrame(rows).with_columns(language=pl.lit("en"))

    def truth(self, key: str) -> list[str | None]:
        """A document's answer to each question, or None where that is unknown."""
        votes = np.zeros(sum(len(question.options) for question in self.questions))
        for label in self.labels.get(key, []):
            votes[label.statement] += _VOTES.get(label.support, np.nan)
        answers: list[str | None] = []
        for question in self.questions:
            own, votes = np.split(votes, [len(question.options)])
            if (own >= _VOTES[1.0]).any():
                answers.append(question.answers[1 + np.nanargmax(own)])
            else:
                answers.append(None if np.isnan(own).any() else NOT_ADDRESSED)
        return answers

    def asking(self, numbers: list[int], kind: str) -> "Subject":
        """With only some of the questions, and no interest."""
        owners = np.repeat(range(len(self.questions)), [len(q.options) for q in self.questions])
        kept = np.flatnonzero(np.isin(owners, numbers)).tolist()
        labels = {
            key: [
                replace(x, statement=kept.index(x.statement)) for x in all_ if x.statement in kept
            ]
            for key, all_ in self.labels.items()
        }
        questions = [self.questions[number] for number in sorted(numbers)]
        return Subject(self.name, kind, None, questions, self.texts, labels)


def question(name: str, statements: list[str]) -> Question:
    return Question(id=name, text=name, options={f"o{n}": s for n, s in enumerate(statements)})


@cache
def teaching_subjects() -> list[Subject]:
    random = Random(0)
    subjects = [*_arguments(), *_speeches()]
    plain = [subject for subject in subjects if subject.kind in ("key points", "speeches")]
    for subject in plain:
        few = random.sample(range(len(subject.questions)), random.randint(1, 3))
        subjects += [subject.asking(few, "few questions"), _framed(subject, random)]
    framed = [subject for subject in subjects if subject.kind == "frames"]
    return subjects + [_in_passing(subject, random) for subject in framed]


def _arguments() -> list[Subject]:
    arguments, points, labels = (
        pl.read_csv(data_path(f"arguments/{name}.csv"))
        for name in ("arguments", "key_points", "labels")
    )
    judged = {(key, point): float(label) for key, point, label in labels.rows()}
    drawn = pl.int_range(pl.len()).shuffle(seed=0).over("topic") < ARGUMENTS_PER_SUBJECT
    subjects = []
    for (topic,), posts in arguments.filter(drawn).group_by("topic", maintain_order=True):
        own = points.filter(topic=topic).select("key_point_id", "key_point", "stance").rows()
        subjects.append(_posts(topic, "key points", posts, [[point] for point in own], judged))
        # As an analyst asks: first for the side, then with options from opposite sides.
        sides = [[point for point in own if point[2] == side] for side in (1, -1)]
        rivals = [list(filter(None, pair)) for pair in zip_longest(*sides)]
        rivals.insert(0, [("side", topic, 1), ("side", _denial(topic), -1)])
        judged |= {(key, "side"): 1.0 for key in posts["id"]}
        subjects.append(_posts(topic, "sides", posts[::2], rivals, judged))
    return subjects


def _denial(topic: str) -> str:
    if " should " in topic:
        return topic.replace(" should ", " should not ", 1)
    return topic.replace("more harm than good", "more good than harm")


def _posts(
    topic: str,
    kind: str,
    posts: pl.DataFrame,
    asked: list[list[tuple[str, str, int]]],
    judged: dict[tuple[str, str], float],
) -> Subject:
    """`asked` has each question's key points: their id, statement and stance."""
    points = [point for options in asked for point in options]
    labels = {
        key: [
            Label(0, len(text), number, judged.get((key, point), np.nan))
            for number, (point, _, side) in enumerate(points)
            if side == stance
        ]
        for key, text, stance in posts.select("id", "text", "stance").rows()
    }
    questions = [question(each[0][0], [said for _, said, _ in each]) for each in asked]
    return Subject(topic, kind, topic, questions, dict(posts.select("id", "text").rows()), labels)


def _speeches() -> list[Subject]:
    excerpts, sentences = (pl.read_csv(LABELS / f"{n}.csv") for n in ("excerpts", "sentences"))
    subjects = []
    for name, given in yaml.safe_load((LABELS / "subjects.yaml").read_bytes()).items():
        numbers = [(q, n) for q, options in given["questions"].items() for n in range(len(options))]
        own = excerpts.filter(subject=name).join(
            _source(given["source"]), on="document_id", maintain_order="left"
        )
        texts, labels = {}, {}
        for _, key, first, last, text in own.rows():
            texts[key] = text[first:last]
            labels[key] = [
                Label(start - first, end - first, numbers.index((q, n)), _SUPPORT[x])
                for *_, start, end, q, n, x in sentences.filter(
                    subject=name, document_id=key
                ).rows()
            ]
        for wording, kind in enumerate(["speeches", "long statements"]):
            questions = [
                question(q, [option[wording] for option in options])
                for q, options in given["questions"].items()
            ]
            part = dict(list(texts.items())[wording::2]) if len(texts) > _FEW_EXCERPTS else texts
            subjects.append(Subject(name, kind, given["interest"], questions, part, labels))
    return subjects


def drawn_pairs() -> Iterator[tuple[str, Pair, float]]:
    """Single sentences against statements: the subject's name, the pair, and its support."""
    labelled = pl.read_csv(LABELS / "drawn.csv", schema_overrides={"document_id": pl.String})
    for name, given in yaml.safe_load((LABELS / "drawn.yaml").read_bytes()).items():
        own = labelled.filter(subject=name).join(
            _source(given["source"]), on="document_id", maintain_order="left"
        )
        for *_, start, end, number, first, second, text in own.rows():
            sentence = " ".join(text[start:end].split())
            for said, label in zip(given["questions"][number], (first, second), strict=True):
                yield name, (sentence, said), _SUPPORT.get(label, 0.0)


@cache
def _source(name: str) -> pl.DataFrame:
    if name == "addresses":
        with TemporaryDirectory() as folder:
            rows = pl.read_parquet(create_demo(Path(folder)) / "addresses.parquet")
    else:
        rows = pl.read_parquet(data_path(f"{name}/speeches.parquet"))
    return rows.select("text", document_id="id")


def _framed(subject: Subject, random: Random) -> Subject:
    """Short sentences that state a view, each put into a frame that holds or only reports it."""
    frames = yaml.safe_load((LABELS / "frames.yaml").read_bytes())
    stating = {
        (key, label.start, label.end): None
        for key, labels in subject.labels.items()
        for label in labels
        if key in subject.texts and label.support == 1 and label.end - label.start < 220
    }
    texts, labels = {}, {}
    is_small = subject.kind == "speeches" and len(subject.labels) <= _FEW_EXCERPTS
    most = 40 if is_small else 10
    for key, start, end in random.sample(list(stating), min(most, len(stating))):
        is_report = random.random() < 0.6
        before, after = random.choice(frames["reports" if is_report else "holds"]).split("{}")
        view = subject.texts[key][start:end].rstrip(". ")
        opens = not before.strip(' "') or before.strip(' "').endswith(".")
        view = (view[0].upper() if opens else view[0].lower()) + view[1:]
        text, name = before + view + after, f"{key} at {start}"
        # Or the case would give the frame away.
        text = text.lower() if subject.texts[key].islower() else text
        # Words from elsewhere in a speech, so that frames are met in speeches as well as in posts.
        lead = subject.texts[key][:start][-600:].partition(". ")[2]
        first, last = len(lead) + len(before), len(lead) + len(before) + len(view)
        texts[name] = lead + text
        shift = len(lead) - start
        labels[name] = []
        for label in subject.labels[key]:
            if label.start == start:
                support = 0.0 if is_report else label.support
                labels[name].append(Label(first, last, label.statement, support))
            elif -shift <= label.start < start:
                labels[name].append(
                    replace(label, start=label.start + shift, end=label.end + shift)
                )
    return Subject(subject.name, "frames", subject.interest, subject.questions, texts, labels)


def _in_passing(framed: Subject, random: Random) -> Subject:
    """After much that is off the subject, where any mention of it stands out."""
    abstracts = pl.read_parquet(data_path("neurips/abstracts.parquet")).sort("id")["text"]
    lead = " ".join(abstracts.sample(random.randint(1, 4), seed=random.randrange(10**6))) + "\n\n"
    texts = {key: lead + text for key, text in list(framed.texts.items())[::2]}
    labels = {
        key: [replace(x, start=x.start + len(lead), end=x.end + len(lead)) for x in own]
        for key, own in framed.labels.items()
    }
    return replace(framed, kind="asides", texts=texts, labels=labels)
