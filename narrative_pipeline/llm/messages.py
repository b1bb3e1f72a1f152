"""What goes to a model, what comes back, and what can go wrong."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Generic, NamedTuple

from narrative_pipeline.errors import UserError
from narrative_pipeline.llm.schema import Shape


def estimate_tokens(text: str) -> int:
    """About four letters to a token, and about one Chinese character."""
    return round(len(text) / 4 + 0.35 * (len(text.encode()) - len(text)))


@dataclass(frozen=True, slots=True)
class Request(Generic[Shape]):
    key: str  # a hash of the model, the prompt and the schema
    purpose: str
    subject: str | None
    system: str
    user: str
    shape: type[Shape]
    check: Callable[[Shape], object] | None  # raises ValueError if the reply is of no use
    keep: Callable[[Shape], Any] | None  # what to hold in memory in place of the reply
    reply_tokens: int  # room for a full reply
    input_tokens: int  # an estimate
    input_bytes: int  # no tokenizer makes more tokens than bytes

    @property
    def likely_output(self) -> int:
        return self.reply_tokens // 2


@dataclass(frozen=True, slots=True)
class Usage:
    input: int = 0  # the next two included
    cache_read: int = 0
    cache_written: int = 0
    output: int = 0


class Estimate(NamedTuple):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = 0.0  # None where the price is unknown

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def plus(self, other: "Estimate", times: float = 1.0) -> "Estimate":
        counts = zip(self[:3], other[:3], strict=True)
        calls, read, written = (round(own + times * added) for own, added in counts)
        usd = None if self.usd is None or other.usd is None else self.usd + times * other.usd
        return Estimate(calls, read, written, usd)


class Problem(StrEnum):
    # These count as an attempt at the request.
    REFUSED = "refused"
    EMPTY = "empty"
    CUT_OFF = "cut_off"
    INVALID = "invalid"
    REJECTED = "rejected"
    SERVER_ERROR = "server_error"
    # These call for smaller requests.
    TOO_LONG = "too_long"
    TOO_COMPLEX = "too_complex"
    # These say nothing about the request.
    BUSY = "busy"
    UNREACHABLE = "unreachable"
    LOST = "lost"
    FATAL = "fatal"


UNUSABLE = (Problem.REFUSED, Problem.EMPTY, Problem.CUT_OFF, Problem.INVALID)
ATTEMPTS = (*UNUSABLE, Problem.REJECTED, Problem.SERVER_ERROR)


@dataclass(slots=True)
class Outcome:
    """The end of one call."""

    text: str = ""
    usage: Usage | None = None  # None where the server gave no count
    problem: Problem | None = None
    reason: str = ""
    status: int | None = None  # of an HTTP error
    retry_after: float | None = None

    @property
    def is_free(self) -> bool:
        return bool(self.status) or self.problem == Problem.UNREACHABLE


class CallError(Exception):
    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.reason)
        self.outcome = outcome


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str
    attempts: int
    will_retry: bool
    problem: Problem


@dataclass
class Replies:
    """For each request in order: its reply, a Failure, or None if the budget did not reach it."""

    results: list[Any] = field(default_factory=list)
    stopped: str | None = None


class BudgetReached(UserError):
    """The next call could pass the cap."""


class NoUsableReply(UserError):
    """The model was reached, but every try at a request failed."""

    def __init__(self, message: str, problem: Problem) -> None:
        super().__init__(message)
        self.problem = problem
