"""What the providers share: where a key may go, and what an error means."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, ClassVar
from urllib.parse import urlsplit

from pydantic_core import from_json, to_json

from narrative_pipeline.llm.messages import CallError, Outcome, Problem, Request
from narrative_pipeline.llm.settings import ServerSettings

OTHER_SERVER_KEY = "NARRATIVES_API_KEY"
NO_KEY = "none"  # the SDKs insist on a key, and local servers ignore it
Json = dict[str, Any]

_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|maximum model length", re.I
)
_TOO_COMPLEX = re.compile(r"grammar is too large|schema is too complex", re.I)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing_|usage limits", re.I)


class Provider(ABC):
    sdk: ModuleType
    prefix: ClassVar[str]  # of its environment variables
    key_variables: ClassVar[tuple[str, ...]]
    home: ClassVar[str]
    path: ClassVar[str]
    client: Any

    def __init__(self, model: str, settings: ServerSettings) -> None:
        self.model, self.settings = model, settings
        trusted = os.environ.get(f"{self.prefix}_BASE_URL") or self.home
        self.url = settings.base_url or trusted
        self.host = urlsplit(self.url).netloc.rpartition("@")[2]
        # A project file may come from anyone, so the address that it names gets no provider's key.
        self.is_trusted = self.url.rstrip("/") == trusted.rstrip("/")
        names = self.key_variables if self.is_trusted else (OTHER_SERVER_KEY,)
        self.key_variable = next((name for name in names if os.environ.get(name)), names[0])
        self._key = os.environ.get(self.key_variable, "").strip()
        if not self._key and self.url.rstrip("/") == self.home:
            raise _fatal(f"{model} needs a key: set {self.key_variable} in the environment")
        if not (self._key.isascii() and self._key.isprintable()):
            raise _fatal(f"{self.key_variable} holds characters that no key has: copy it again")
        self.client = self._open(
            self._key or NO_KEY,
            base_url=self.url,
            max_retries=0,
            default_headers={} if self.is_trusted else self._withheld_headers(),
            # A redirect would carry the key and the text to a host that nobody named.
            http_client=self.sdk.DefaultHttpxClient(follow_redirects=False),
        )

    @abstractmethod
    def _open(self, key: str, **options: Any) -> Any:
        """The SDK's client."""

    @abstractmethod
    def body(self, request: Request[Any], user: str, max_tokens: int) -> Json: ...

    @abstractmethod
    def _read(self, reply: Json) -> Outcome: ...

    @abstractmethod
    def submit_batch(self, name: str, bodies: dict[str, Json]) -> str:
        """Send requests, given by their keys, and return the provider's id of the batch."""

    @abstractmethod
    def find_batch(self, name: str, size: int, sent_at: float, known: set[str]) -> str | None:
        """The id of a batch whose submission was never confirmed, if it did arrive."""

    @abstractmethod
    def batch_results(self, batch_id: str) -> dict[str, Outcome] | None:
        """Outcomes by key, or None while the batch runs."""

    def send(self, body: Json) -> Outcome:
        try:
            with self.translating_errors():
                # create() would also walk the types of every request and reply, which is slow.
                raw = self.client.post(self.path, content=to_json(body), cast_to=bytes)
        except CallError as error:
            return error.outcome
        try:
            return self.outcome(from_json(raw))
        except ValueError:
            return self._not_a_reply()

    def outcome(self, reply: Json) -> Outcome:
        try:
            outcome = self._read(reply)
            outcome.text = self._without_key(outcome.text)
        except (LookupError, TypeError, AttributeError):
            return self._not_a_reply()
        if outcome.problem is None and not outcome.text.strip():
            outcome.problem, outcome.reason = Problem.EMPTY, "the reply was empty"
        return outcome

    @staticmethod
    def json_lines(content: bytes) -> Iterator[Json]:
        return (from_json(line) for line in content.splitlines() if line.strip())

    def _not_a_reply(self) -> Outcome:
        reason = f"{self.host} sent something that is not a model's reply; check the base URL"
        return Outcome(problem=Problem.REJECTED, reason=reason)

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Raise CallError for the SDK's errors, and drop them: they hold the request's headers."""
        try:
            yield
        except self.sdk.APIStatusError as error:
            outcome = self.http_error(error.status_code, error.body or error.response.text)
            wait = re.fullmatch(r"\d+(\.\d+)?", error.response.headers.get("retry-after", ""))
            outcome.retry_after = float(wait[0]) if wait else None
            raise CallError(outcome) from None
        except self.sdk.APIConnectionError as error:
            if type(error.__cause__).__name__.startswith(("Read", "RemoteProtocol")):
                outcome = Outcome(problem=Problem.LOST, reason=f"no reply came from {self.host}")
            else:
                reason = (
                    f"Cannot reach {self.host} for {self.model}: check the network and the base "
                    "URL, or start the server, then run again"
                )
                outcome = Outcome(problem=Problem.UNREACHABLE, reason=reason)
            raise CallError(outcome) from None

    def http_error(self, status: int, body: Any) -> Outcome:
        detail = body
        while isinstance(detail, dict) and (inner := detail.get("error") or detail.get("message")):
            detail = inner
        said = " ".join(self._without_key(str(detail)).split())[:300]
        problem, reason = Problem.REJECTED, f"{self.host} answered {status}: {said}"
        if status in (401, 403):
            # The server's words are left out: they may repeat part of the key.
            problem = Problem.FATAL
            reason = (
                f"{self.host} refused the key for {self.model} ({status}): "
                f"set {self.key_variable} to a key that may use it"
            )
        elif status == 402 or _NO_CREDIT.search(str(body)):
            problem, reason = Problem.FATAL, f"{reason}; add credit with the provider and run again"
        elif status in (404, 405, 501) or status < 400:
            problem = Problem.FATAL
            reason += f"; check the model's name ({self.model}), the base URL and models.batch"
        elif status in (429, 503, 529):
            problem = Problem.BUSY
        elif status == 413 or _TOO_LONG.search(str(body)):
            problem = Problem.TOO_LONG
        elif _TOO_COMPLEX.search(said):
            problem = Problem.TOO_COMPLEX
        elif status >= 500 or status in (408, 409):
            problem = Problem.SERVER_ERROR
        return Outcome(problem=problem, reason=reason, status=status)

    def _without_key(self, text: str) -> str:
        # A placeholder such as "x" or "ollama" is no secret, and may well be a word of the reply.
        return text.replace(self._key, "[key]") if len(self._key) >= 12 else text

    def _withheld_headers(self) -> dict[str, Any]:
        """The headers that the SDKs fill in from the environment."""
        lines = os.environ.get(f"{self.prefix}_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in lines]
        return dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], self.sdk.omit)


def _fatal(reason: str) -> CallError:
    return CallError(Outcome(problem=Problem.FATAL, reason=reason))


REFUSAL = (Problem.REFUSED, "the model refused to answer")
CUT_OFF = (Problem.CUT_OFF, "the reply was cut off at the token limit")
CONTEXT_FULL = (Problem.TOO_LONG, "the prompt and the reply did not fit the model's context")
