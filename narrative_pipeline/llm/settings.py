"""The `models:` and `budget:` blocks of a project."""

from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from narrative_pipeline.settings import Settings

ProviderName = Literal["anthropic", "openai"]
DEFAULT_USD = 5.0
DEFAULT_TOKENS = 2_000_000


def is_language_model(spec: str | None) -> bool:
    """Whether a reader or analyst is called through a provider's API."""
    provider, _, model = (spec or "").partition(":")
    return provider in get_args(ProviderName) and bool(model.strip())


def table_file(spec: str | None) -> str | None:
    """The file that a reader looks its answers up in, if it is a table."""
    kind, _, name = (spec or "").partition(":")
    return name if kind == "table" and name else None


def _reader(spec: str) -> str:
    if spec == "local" or is_language_model(spec) or table_file(spec):
        return spec
    raise ValueError("write local, anthropic:MODEL, openai:MODEL or table:FILE")


def _analyst(spec: str) -> str:
    if is_language_model(spec):
        return spec
    raise ValueError("write anthropic:MODEL or openai:MODEL, or leave the analyst out")


def _address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write an address such as http://localhost:8080/v1")
    return url


ReaderSpec = Annotated[str, AfterValidator(_reader)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Price(Settings):
    """Dollars per million tokens."""

    input: Amount
    output: Amount


class ServerSettings(Settings):
    """What may differ from one model to the next."""

    base_url: Annotated[str, AfterValidator(_address)] | None = None
    concurrency: int = Field(default=8, ge=1, le=1000)
    requests_per_minute: int | None = Field(default=None, ge=1)
    tokens_per_minute: int | None = Field(default=None, ge=1)
    context_tokens: int | None = Field(default=None, ge=1024)
    price: Price | None = None
    batch: bool = False


class ModelSettings(ServerSettings):
    reader: ReaderSpec = "local"
    analyst: Annotated[str, AfterValidator(_analyst)] | None = None
    embedder: str = "auto"
    attempts: int = Field(default=3, ge=1, le=20)  # at one request, over all runs
    per_model: dict[Annotated[str, AfterValidator(_analyst)], ServerSettings] = {}

    def server(self, spec: str) -> ServerSettings:
        """The settings that hold for one model."""
        own = self.per_model.get(spec, ServerSettings())
        return self.model_copy(update={name: getattr(own, name) for name in own.model_fields_set})


class BudgetSettings(Settings):
    """Caps on all that a project has ever spent."""

    usd: Amount = DEFAULT_USD
    # Left out, DEFAULT_TOKENS holds, and counts only the models that have no known price.
    tokens: int | None = Field(default=None, ge=0)
