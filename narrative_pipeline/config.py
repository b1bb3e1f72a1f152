"""A project's narratives.yaml."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    field_validator,
    model_validator,
)

from narrative_pipeline.corpus.settings import CorpusSettings, column_name
from narrative_pipeline.layout import CONFIG_NAME
from narrative_pipeline.llm.settings import (
    BudgetSettings,
    ModelSettings,
    ReaderSpec,
    is_language_model,
)
from narrative_pipeline.settings import Settings, load_yaml


def _count_up_to(most: int) -> PlainValidator:
    def check(value: Any) -> int | str:
        if value == "auto":
            return "auto"
        if str(value).isdecimal() and 1 <= int(value) <= most:
            return int(value)
        raise ValueError(f"write auto or a whole number from 1 to {most}")

    return PlainValidator(check)


def _limit(value: Any) -> float | str:
    try:
        return "off" if value == "off" else float(value)
    except (TypeError, ValueError):
        raise ValueError("write a number or off") from None


Column = Annotated[str, AfterValidator(column_name)]
Columns = Annotated[
    list[Column], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)
]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class TopicSettings(Settings):
    count: Annotated[int | Literal["auto"], _count_up_to(1000)] = "auto"
    seed: Seed = 0


class StudySettings(Settings):
    interest: str | None = Field(default=None, max_length=2000)
    questions: str | None = None
    reader: ReaderSpec | None = None
    documents: int = Field(default=200, ge=1)
    sampling: Literal["active", "relevant", "random"] = "active"
    rounds: int = Field(default=4, ge=1, le=50)
    precision: float | None = Field(default=None, gt=0, lt=1)
    reads_per_arrival: int = Field(default=0, ge=0)
    narratives: Annotated[int | Literal["auto"], _count_up_to(30)] = "auto"
    silence: Literal["separate", "answer"] = "separate"
    compare: Columns = []
    speaker: Column | None = None
    validation: str | None = None
    seed: Seed = 0

    @property
    def metadata(self) -> list[str]:
        """The metadata columns that the study uses."""
        return list(dict.fromkeys([*self.compare, *filter(None, [self.speaker])]))

    @property
    def methods(self) -> set[str]:
        return {"narratives"}


class ClusterSettings(Settings):
    scheduler: str = Field(pattern=r"^(tcp|tls)://")
    workers: int = Field(default=2, ge=1, le=256)


class ProjectSettings(Settings):
    corpus: CorpusSettings
    topics: TopicSettings = Field(default_factory=TopicSettings)
    models: ModelSettings = Field(default_factory=ModelSettings)
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    schedule: str = "0 3 * * *"
    cluster: ClusterSettings | None = None
    gates: dict[str, Annotated[float | Literal["off"], PlainValidator(_limit)]] = {}
    studies: dict[str, StudySettings] = {}

    @field_validator("studies")
    @classmethod
    def _usable_names(cls, studies: dict[str, StudySettings]) -> dict[str, StudySettings]:
        # A study's name becomes a file name and an asset key.
        for name in studies:
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name):
                raise ValueError(f"name the study '{name}' with letters a-z, digits, _ and - only")
        if len({name.lower().replace("-", "_") for name in studies}) < len(studies):
            raise ValueError("two names differ only in case or hyphens; rename one")
        return studies

    @model_validator(mode="after")
    def _tables_have_questions(self) -> Self:
        for name, study in self.studies.items():
            from_table = "narratives" in study.methods and self.reader(name).startswith("table:")
            if from_table and not study.questions:
                raise ValueError(f"studies.{name}: a table reader needs questions: FILE; add it")
        return self

    def reader(self, study: str) -> str:
        return self.studies[study].reader or self.models.reader

    @property
    def corpus_alone(self) -> CorpusSettings:
        """The corpus's settings, less the studies' own tables where they lie among its files."""
        readers = [self.reader(name) for name in self.studies]
        tables = [
            reader.removeprefix("table:") for reader in readers if reader.startswith("table:")
        ]
        tables += [study.validation for study in self.studies.values() if study.validation]
        return self.corpus.model_copy(update={"exclude": [*self.corpus.exclude, *tables]})

    @property
    def uses_language_model(self) -> bool:
        return any(map(is_language_model, [self.models.analyst, *map(self.reader, self.studies)]))


def load_settings(root: Path) -> ProjectSettings:
    return load_yaml(root / CONFIG_NAME, ProjectSettings)
