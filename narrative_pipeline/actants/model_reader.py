"""Having a language model cast the roles."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

import polars as pl
from pydantic import BaseModel, create_model

from narrative_pipeline.actants.labels import Labels
from narrative_pipeline.actants.roles import CAST, ROLES, Casting
from narrative_pipeline.corpus.quotes import locate_quote
from narrative_pipeline.errors import UserError
from narrative_pipeline.llm.client import LanguageModel
from narrative_pipeline.llm.messages import Estimate, Failure, Problem, Request
from narrative_pipeline.study.answers import FailedDocument
from narrative_pipeline.study.reading_parts import Span, Text, cut

PROMPT = "cast_roles"
REPLY_TOKENS = 600
LEAST_TEXT_TOKENS = 100
# Models write these for a role that they were told to leave null.
_NOBODY = {"", "none", "null", "n/a", "unknown", "not specified", "not mentioned", "-"}
Results = list[tuple[Span, Any]]  # each with a reply, a Failure or None


class ModelCaster:
    def __init__(
        self,
        model: LanguageModel,
        interest: str | None = None,
        labels: Labels | None = None,
        retry: bool = True,
    ) -> None:
        self.model, self._retry = model, retry
        self._shared = {"interest": interest, "labels": labels and vars(labels)}
        self._shape = _reply_shape(labels)

    def read(self, documents: pl.DataFrame) -> Casting:
        waiting = texts = dict(documents.select("document_id", "text").rows())
        results: dict[str, Results] = {}
        while True:
            room = self._room()
            stopped = self._ask(waiting, room, results)
            waiting = {id_: text for id_, text in waiting.items() if _too_long(results[id_])}
            # A server that refuses a long text tells how much room it has.
            if stopped or not waiting or self._room() >= room:
                break
        rows, failures = [], []
        for id_, text in texts.items():
            replies = [reply for _, reply in results[id_]]
            if failure := next((reply for reply in replies if isinstance(reply, Failure)), None):
                failures.append(
                    FailedDocument(id_, failure.reason, failure.attempts, failure.will_retry)
                )
            elif replies and None not in replies:
                casts = [_cast(text, span, reply) for span, reply in results[id_]]
                rows.append({"document_id": id_, **_leading(casts)})
        return Casting(pl.DataFrame(rows, CAST), failures, stopped)

    def estimate(self, documents: pl.DataFrame) -> tuple[int, Estimate]:
        """How many of the documents `read` would send, and what that would take."""
        room, unread = self._room(), set()

        def unpaid() -> Iterator[Request[Any]]:
            for id_, text in documents["document_id", "text"].iter_rows():
                for _, request in self._requests(id_, text, room):
                    with self.model.ledger() as ledger:
                        is_paid = ledger.is_paid(request.key)
                    if not is_paid:
                        unread.add(id_)
                        yield request

        estimate = self.model.estimate(unpaid())
        return len(unread), estimate

    def _ask(self, texts: dict[str, str], room: int, results: dict[str, Results]) -> str | None:
        asked: list[tuple[str, Span]] = []
        results |= {id_: [] for id_ in texts}

        def requests() -> Iterator[Request[Any]]:
            for id_, text in texts.items():
                for span, request in self._requests(id_, text, room):
                    asked.append((id_, span))
                    yield request

        replies = self.model.ask_many(requests(), "Casting roles", len(texts), self._retry)
        for (id_, span), reply in zip(asked, replies.results, strict=True):
            results[id_].append((span, reply))
        return replies.stopped

    def _requests(self, id_: str, text: str, room: int) -> Iterator[tuple[Span, Request[Any]]]:
        for start, end in cut(text, (0, len(text)), room):
            yield (start, end), self._request(text[start:end], id_)

    def _request(self, text: str, id_: str | None = None) -> Request[Any]:
        variables = self._shared | {"text": text}
        return self.model.request(
            PROMPT, self._shape, variables, subject=id_, reply_tokens=REPLY_TOKENS
        )

    def _room(self) -> int:
        room = self.model.context_tokens - self._request("").input_tokens - REPLY_TOKENS
        if room < LEAST_TEXT_TOKENS:
            raise UserError(
                f"{self.model.spec} has no room for a document beside the instructions on roles: "
                "give the server a longer context, and set models.context_tokens to it"
            )
        return room


def _reply_shape(labels: Labels | None) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for role in ROLES:
        name: Any = Literal[labels.of(role)] if labels else Text
        filled = create_model(role.title(), name=(name, ...), kind=(Text, ""), quote=(Text, ""))
        fields[role] = (filled | None, ...)
    return create_model("Cast", **fields, action=(Text, ""))


def _too_long(results: Results) -> bool:
    return any(isinstance(r, Failure) and r.problem == Problem.TOO_LONG for _, r in results)


def _cast(text: str, span: Span, reply: Any) -> dict[str, Any]:
    cast: dict[str, Any] = {"action": _said(reply.action)}
    for role in ROLES:
        given = getattr(reply, role)
        if given is None or not _said(given.name):
            continue
        cast |= {role: _said(given.name), f"{role}_kind": _said(given.kind)}
        cast[f"{role}_quote"] = given.quote
        if found := locate_quote(text[slice(*span)], given.quote):
            start, end = (span[0] + place for place in found)
            cast |= {f"{role}_quote": text[start:end], f"{role}_start": start, f"{role}_end": end}
    return cast


def _said(text: str) -> str | None:
    text = " ".join(text.split())
    return None if text.casefold() in _NOBODY else text


def _leading(casts: list[dict[str, Any]]) -> dict[str, Any]:
    """The fullest cast of the commonest subject: mixing parts would pair actors who never meet."""
    subjects = Counter(cast["subject"].casefold() for cast in casts if "subject" in cast)
    return max(casts, key=lambda cast: (subjects[cast.get("subject", "").casefold()], len(cast)))
