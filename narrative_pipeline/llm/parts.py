"""Asking about texts in parts that fit a model's context."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from narrative_pipeline.errors import UserError
from narrative_pipeline.llm.client import LanguageModel
from narrative_pipeline.llm.messages import Estimate, Failure, Problem, Request, estimate_tokens

LEAST_TEXT_TOKENS = 100
_BREAKS = [re.compile(pattern) for pattern in (r"\n\s*\n", r"[.!?؟।]\s+|[。！？]", r"\s")]

Item = TypeVar("Item")
Part = TypeVar("Part")
Results = list[tuple[Part, Any]]  # each part of an item, with its reply, a Failure or None


def ask_in_parts(
    model: LanguageModel,
    items: Sequence[Item],
    parts_of: Callable[[Item], Iterable[tuple[Part, Request[Any]]]],
    label: str,
    retry: bool = True,
) -> tuple[list[Results[Part]], str | None]:
    """Each item's results, and why asking stopped early, if it did."""
    asked: list[tuple[int, Part]] = []

    def requests() -> Iterator[Request[Any]]:
        for place, item in enumerate(items):
            for part, request in parts_of(item):
                asked.append((place, part))
                yield request

    replies = model.ask_many(requests(), label, len(items), retry)
    results: list[Results[Part]] = [[] for _ in items]
    for (place, part), result in zip(asked, replies.results, strict=True):
        results[place].append((part, result))
    return results, replies.stopped


def ask_to_fit(
    model: LanguageModel,
    items: Sequence[Item],
    parts_of: Callable[[int, Item], Iterable[tuple[Part, Request[Any]]]],
    label: str,
) -> tuple[list[Results[Part]], str | None]:
    """As `ask_in_parts`, with parts sized to the context that `parts_of` is given.

    A server that refuses a long text tells how much room it has, and the parts are cut again.
    """
    while True:
        context = model.context_tokens
        sized = partial(parts_of, context)
        results, stopped = ask_in_parts(model, items, sized, label)
        refused = any(Problem.TOO_LONG in problems(own) for own in results)
        if stopped or not refused or model.context_tokens >= context:
            return results, stopped


def problems(results: Results[Part]) -> dict[Problem, Part]:
    return {result.problem: part for part, result in results if isinstance(result, Failure)}


def estimate_unpaid(model: LanguageModel, requests: Iterable[Request[Any]]) -> tuple[int, Estimate]:
    """How many documents the requests not yet paid for concern, and what those would take."""
    subjects: set[str | None] = set()

    def unpaid() -> Iterator[Request[Any]]:
        for request in requests:
            if not ledger.is_paid(request.key):
                subjects.add(request.subject)
                yield request

    with model.ledger() as ledger:
        estimate = model.estimate(unpaid())
    return len(subjects), estimate


def room_beside(empty: Request[Any], context: int) -> int:
    """The tokens left for a text, given the request without it."""
    room = int(0.9 * (context - empty.reply_tokens)) - empty.input_tokens
    if room < LEAST_TEXT_TOKENS:
        raise UserError(
            f"The instructions to {empty.purpose.replace('_', ' ')} leave the model no room for a "
            "document: shorten what they list, or give the server a longer context and set "
            "models.context_tokens to it"
        )
    return room


def cut(text: str, span: tuple[int, int], tokens: int) -> Iterator[tuple[int, int]]:
    """Stretches of at most so many tokens that tile the span, ending at a break where they can."""
    start, stop = span
    while start < stop:
        end = min(stop, start + 4 * tokens)
        while (size := estimate_tokens(text[start:end])) > tokens:
            end = start + (end - start) * tokens // (size + 1)
        if end < stop:
            for pattern in _BREAKS:
                if found := list(pattern.finditer(text, start + (end - start) * 2 // 3, end)):
                    end = found[-1].end()
                    break
        yield start, end
        start = end
