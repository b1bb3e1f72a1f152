"""Learn the local reader, and score it on subjects that it was not learned from.

python -m benchmarks.local_learning [english] [multilingual] [--adapt] [--write]

With --adapt, the entailment model's adapter is trained again and replaced, which needs the encoder
extra. With --write, the regressions on top of it are replaced. The models' outputs are kept in
benchmarks/results/local_cache, so only a first run is slow.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby
from random import Random

import numpy as np
import polars as pl
from scipy.optimize import minimize

from benchmarks.common import RESULTS, record
from benchmarks.local_scores import agreement, answer_rows
from benchmarks.local_subjects import CACHE, Subject, drawn_pairs, teaching_subjects
from narrative_pipeline.local.entailment import Entailment, Pair
from narrative_pipeline.study.readers import local_evidence as evidence
from narrative_pipeline.study.readers.local_cues import Statements
from narrative_pipeline.study.readers.local_reader import LocalReader, answers_from
from narrative_pipeline.study.readers.local_sentences import in_context
from narrative_pipeline.study.readers.local_weights import (
    ENGLISH,
    MULTILINGUAL,
    ReadingModels,
    Weights,
)

FOLDS, MEMBERS = 4, 2  # an adapter's member never sees the folds that leave its number over
_PENALTY = 5.0  # ridge, on standardised features
# The part of each kind's pairs that a member is trained on, for time's sake.
_TRAINED = {"speeches": 1, "long statements": 1, "key points": 0.75, "sides": 0.5, "frames": 0.6}
MADE_UP = ("frames", "asides")
_IN_CONTEXT = 0.2  # of the pairs from longer texts, as the reader also checks them so
# Posts far outnumber the sentences of speeches.
_WEIGHT = {"key points": 0.5, "sides": 0.3, "few questions": 0.5}


@dataclass(eq=False)
class Example:
    subject: Subject
    document: evidence.Examined
    support: np.ndarray  # (sentences, statements)

    @property
    def weight(self) -> float:
        return _WEIGHT.get(self.subject.kind, 1.0)


Gathered = list[tuple[Example, evidence.Evidence]]


class Teacher:
    """Each step learns from what the step before made of subjects that it had not seen."""

    def __init__(self, models: ReadingModels, examples: list[Example]) -> None:
        self._model, self._examples = models.entailment, examples
        self._folds = list(folds(examples))
        self._priors = [_learn_prior(taught) for taught, _ in self._folds]
        self._odds, self._members = {}, {}
        for fold, ((_, unseen), prior) in enumerate(zip(self._folds, self._priors, strict=True)):
            for example in unseen:
                self._odds[example] = evidence.linear(example.document.prior_features, prior)
                self._members[example.subject.name] = fold % MEMBERS
        self._checks = list(map(self._check_by, range(MEMBERS)))

    def _shortlist(self, example: Example) -> tuple[np.ndarray, np.ndarray]:
        return example.document.shortlist(self._odds[example])

    def _check_by(self, member: int) -> evidence.Check:
        model = replace(self._model, adapter=replace(self._model.adapter, member=member))
        return Entailment(CACHE, model).scores

    def _check(self, subject: Subject) -> evidence.Check:
        return self._checks[self._members[subject.name]]

    def lessons(self, member: int) -> dict[Pair, float]:
        """The pairs that a member is trained on, and how far each sentence makes its statement."""
        random = Random(member)
        found = {
            pair: support
            for name, pair, support in drawn_pairs()
            if self._members.get(name) != member and (support or random.random() < 2 / 3)
        }
        for example in self._examples:
            document, subject = example.document, example.subject
            for row, column in zip(*self._shortlist(example), strict=True):
                support, sentence = example.support[row, column], document.sentences[row]
                is_drawn = random.random() < _TRAINED.get(subject.kind, 0)
                if is_drawn and self._members[subject.name] != member and not np.isnan(support):
                    wide = random.random() < _IN_CONTEXT
                    text = in_context(document.text, sentence) if wide else sentence.text
                    found[text, document.statements.texts[column]] = support
        return found

    @cached_property
    def unseen_evidence(self) -> list[Gathered]:
        """By fold."""
        by_fold = []
        for (taught, unseen), prior in zip(self._folds, self._priors, strict=True):
            weights = Weights(prior, self._learn_support(taught), np.zeros(0))
            by_fold.append(gathered := Gathered())
            for subject, own in _by_subject(unseen):
                documents = [example.document for example in own]
                found = evidence.gather_evidence(documents, weights, self._check(subject))
                gathered += zip(own, found, strict=True)
        return by_fold

    def learn(self) -> Weights:
        return Weights(
            _learn_prior(self._examples),
            self._learn_support(self._examples),
            _learn_answer(list(chain(*self.unseen_evidence))),
        )

    @cached_property
    def _support_features(self) -> dict[Example, np.ndarray]:
        found = {}
        for subject, own in _by_subject(self._examples):
            check = self._check(subject)
            leaning = evidence.leanings(own[0].document.statements, check)
            pairs = [example.document.pairs(*self._shortlist(example)) for example in own]
            for example, checked in zip(own, evidence.check_together(pairs, check), strict=True):
                prior = self._odds[example]
                found[example] = evidence.support_features(
                    example.document, prior, checked, leaning
                )
        return found

    def _learn_support(self, examples: list[Example]) -> np.ndarray:
        features = [self._support_features[example] for example in examples]
        truth = np.concatenate([example.support[self._shortlist(example)] for example in examples])
        weight = np.repeat([example.weight for example in examples], list(map(len, features)))
        return logistic(np.vstack(features), truth, weight, _PENALTY)


def _by_subject(examples: list[Example]) -> Iterator[tuple[Subject, list[Example]]]:
    return ((subject, list(own)) for subject, own in groupby(examples, lambda e: e.subject))


def examples_for(models: ReadingModels) -> list[Example]:
    subjects = teaching_subjects() if models is ENGLISH else _fewer(teaching_subjects())
    reader = LocalReader(None, CACHE)
    return [example for subject in subjects for example in _examples(subject, reader, models)]


def _fewer(subjects: list[Subject]) -> list[Subject]:
    """The multilingual weights are learned from a part of the same English examples."""
    steps = {"key points": 18, "sides": 30, "speeches": 2, "frames": 4, "asides": 2}
    return [
        replace(subject, texts=dict(list(subject.texts.items())[:: steps[subject.kind]]))
        for subject in subjects
        if subject.kind in steps
    ]


def _examples(subject: Subject, reader: LocalReader, models: ReadingModels) -> Iterator[Example]:
    statements = Statements(subject.questions, subject.interest)
    for documents, _ in reader.examine(subject.documents, statements, models):
        for document in documents:
            support = np.zeros(document.cues.shape[:2])
            starts, ends = np.array([sentence[:2] for sentence in document.sentences]).T
            for label in subject.labels.get(document.document_id, []):
                place = (starts < label.end) & (ends > label.start), label.statement
                support[place] = np.maximum(support[place], label.support)
            yield Example(subject, document, support)


def folds(examples: list[Example]) -> Iterator[tuple[list[Example], list[Example]]]:
    """Examples to learn from and examples held out, which share no subject."""
    names = list(dict.fromkeys(example.subject.name for example in examples))
    for fold in range(FOLDS):
        unseen = set(names[fold::FOLDS])
        yield (
            [example for example in examples if example.subject.name not in unseen],
            [example for example in examples if example.subject.name in unseen],
        )


def logistic(
    features: np.ndarray,
    truth: np.ndarray,
    weight: np.ndarray,
    penalty: float,
    choices: np.ndarray | None = None,
) -> np.ndarray:
    """Ridge weights, with the intercept last, for truths from 0 to 1 (NaN is left out).

    Rows that share a number in `choices` are rivals, of which at most one is true.
    """
    known = ~np.isnan(truth)
    rows, truth, weight = features[known].astype("f", copy=False), truth[known], weight[known]
    choices = np.arange(len(rows)) if choices is None else choices[known]
    _, firsts, choices = np.unique(choices, return_index=True, return_inverse=True)
    # Scaled so that one penalty serves for all, which also conditions the search.
    mean, scale = rows.mean(axis=0), (rows.std(axis=0) + 1e-6) * np.sqrt(penalty, dtype="f")
    rows -= mean
    rows /= scale

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = (rows @ values[:-1].astype("f") + values[-1]).clip(-30, 30).astype(float)
        odds = np.exp(log_odds)
        totals = 1 + np.bincount(choices, odds)
        errors = weight * (odds / totals[choices] - truth)
        misfit = weight[firsts] @ np.log(totals) - (weight * truth) @ log_odds
        slope = np.append(errors.astype("f") @ rows + 2 * values[:-1], errors.sum())
        return misfit + values[:-1] @ values[:-1], slope

    start = np.zeros(rows.shape[1] + 1)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5}).x
    return np.append(found[:-1] / scale, found[-1] - found[:-1] / scale @ mean)


def _learn_prior(examples: list[Example]) -> np.ndarray:
    examples = [example for example in examples if example.subject.kind not in MADE_UP]
    features = np.vstack([np.vstack(e.document.prior_features) for e in examples])
    truth = np.concatenate([example.support.ravel() for example in examples])
    weight = np.concatenate([np.full(e.support.size, e.weight) for e in examples])
    return logistic(features, truth, weight, _PENALTY)


def _learn_answer(gathered: Gathered) -> np.ndarray:
    parts, asked = [], 0
    for example, found in gathered:
        questions = example.subject.questions
        truth = [
            np.nan if answer is None else answer == option
            for question, answer in zip(
                questions, example.subject.truth(example.document.document_id), strict=True
            )
            for option in question.options
        ]
        choices = asked + example.document.statements.question
        parts.append((found.features, truth, np.full(len(truth), example.weight), choices))
        asked += len(questions)
    features, truth, weight, choices = map(np.concatenate, zip(*parts, strict=True))
    return logistic(features, truth, weight, 1.0, choices)


def held_out(teacher: Teacher) -> pl.DataFrame:
    """Every example's answers, from weights that were learned without its subject."""
    rows, by_fold = [], teacher.unseen_evidence
    for unseen in by_fold:
        weights = _learn_answer([one for other in by_fold if other is not unseen for one in other])
        for example, found in unseen:
            subject, log_odds = example.subject, evidence.linear(found.features, weights)
            answers = answers_from(example.document, found, log_odds, subject.questions)
            rows += answer_rows(
                subject.kind, subject.name, answers, subject.truth(example.document.document_id)
            )
    return pl.DataFrame(rows, infer_schema_length=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["english", "multilingual"])
    parser.add_argument("--adapt", action="store_true")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    for models in (ENGLISH, MULTILINGUAL):
        if models.name in arguments.models:
            teacher = Teacher(models, examples_for(models))
            if arguments.adapt:
                from benchmarks.local_adapter import write_adapter

                write_adapter(models.entailment, map(teacher.lessons, range(MEMBERS)))
            if arguments.write:
                np.savez(models.weights_file, **teacher.learn()._asdict())
            answers = held_out(teacher)
            answers.write_parquet(RESULTS / f"local_held_out_{models.name}.parquet")
            record(f"local_held_out_{models.name}", agreement(answers))


if __name__ == "__main__":
    main()
