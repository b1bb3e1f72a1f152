"""Questions, their YAML file, and the numbering of their answers."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import Field, StringConstraints, field_validator

from narrative_pipeline.corpus.settings import column_name
from narrative_pipeline.settings import Settings, load_yaml

NOT_ADDRESSED = "not_addressed"
MAX_OPTIONS = 100
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Question(Settings):
    id: Words
    text: Words
    options: dict[Words, Words] = Field(min_length=1, max_length=MAX_OPTIONS)  # name: statement

    @field_validator("options")
    @classmethod
    def _without_silence(cls, options: dict[str, str]) -> dict[str, str]:
        if NOT_ADDRESSED in map(column_name, options):
            raise ValueError(f"every question has {NOT_ADDRESSED} already, so leave it out")
        return options

    @property
    def answers(self) -> list[str]:
        """The possible answers. An answer's code is its place here, so silence is 0."""
        return [NOT_ADDRESSED, *self.options]


class QuestionFile(Settings):
    questions: list[Question] = Field(min_length=1)

    @field_validator("questions")
    @classmethod
    def _distinct(cls, questions: list[Question]) -> list[Question]:
        # As headers of a table, `Force` and `force` are one.
        ids = Counter(column_name(question.id) or question.id for question in questions)
        repeated, count = ids.most_common(1)[0]
        if count > 1:
            raise ValueError(f"the id '{repeated}' is used twice; give each question its own")
        return questions


def load_questions(path: Path) -> list[Question]:
    return load_yaml(path, QuestionFile, keep_blanks=True).questions


def dump_questions(questions: Sequence[Question]) -> str:
    content = {"questions": [question.model_dump() for question in questions]}
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=1000)


def answer_counts(questions: Sequence[Question]) -> list[int]:
    """How many answers each question has, silence included."""
    return [len(question.answers) for question in questions]


def answer_columns(questions: Sequence[Question]) -> list[tuple[str, str]]:
    """The question and answer of each column in an array of answer probabilities."""
    return [(question.id, answer) for question in questions for answer in question.answers]
