"""One model at one server: its limits, its prices and the connection to it."""

import re
from functools import cached_property
from typing import TYPE_CHECKING, Any

from narrative_pipeline.digest import digest
from narrative_pipeline.llm.ledger_writer import LedgerWriter
from narrative_pipeline.llm.messages import Request
from narrative_pipeline.llm.settings import ModelSettings
from narrative_pipeline.progress import say

if TYPE_CHECKING:
    from narrative_pipeline.llm.prices import Tariff
    from narrative_pipeline.llm.providers.base import Provider

UNKNOWN_CONTEXT = 32_768
# Longer prompts are charged at higher rates, and read less well.
MOST_CONTEXT = 100_000
LEAST_CONTEXT = 1024
MOST_OUTPUT = 16_000
THINKING_TOKENS = 4000
_STATED_CONTEXT = re.compile(r"context (?:length is|size \() ?(\d+)|> (\d+) maximum")


class Endpoint:
    def __init__(self, spec: str, models: ModelSettings) -> None:
        self.spec = spec
        self.settings = models.server(spec)
        self.attempts = models.attempts
        self.has_answered = False
        # How far the server's token counts have passed our bound; never, at a real provider.
        self.excess = 1.0
        self.limits_key = digest("limits", spec, self.settings.context_tokens)
        self._learned_context = MOST_CONTEXT

    @cached_property
    def tariff(self) -> "Tariff":
        from narrative_pipeline.llm.prices import Tariff

        return Tariff(self.spec, self.settings.price)

    @cached_property
    def provider(self) -> "Provider":
        """Raises CallError if a key is needed and there is none."""
        name, _, model = self.spec.partition(":")
        if name == "anthropic":
            from narrative_pipeline.llm.providers.anthropic_api import AnthropicProvider

            return AnthropicProvider(model.strip(), self.settings)
        from narrative_pipeline.llm.providers.openai_api import OpenAIProvider

        return OpenAIProvider(model.strip(), self.settings)

    def disconnect(self) -> None:
        if provider := self.__dict__.pop("provider", None):
            provider.client.close()

    @property
    def context_tokens(self) -> int:
        stated = self.settings.context_tokens or self.tariff.context_tokens or UNKNOWN_CONTEXT
        return min(stated, self._learned_context)

    @property
    def thinking_tokens(self) -> int:
        """Many models think before they answer, and that counts against the reply's limit."""
        return min(THINKING_TOKENS, self.context_tokens // 8)

    def max_tokens(self, request: Request[Any], cut_offs: int) -> int:
        wanted = (request.reply_tokens + self.thinking_tokens) * 2**cut_offs
        room = self.context_tokens - request.input_tokens
        return min(max(request.reply_tokens, min(wanted, room)), MOST_OUTPUT)

    def recall_context(self, ledger: LedgerWriter) -> None:
        self._learned_context = ledger.note(self.limits_key, MOST_CONTEXT)

    def learn_context(self, ledger: LedgerWriter, request: Request[Any], reason: str) -> None:
        """Lower the context after the server found a request too long."""
        size = request.input_tokens + request.reply_tokens
        stated = _STATED_CONTEXT.search(reason)
        context = int(stated[1] or stated[2]) if stated else None
        if context is None or context > size + self.thinking_tokens:
            # Our estimate of this text was too low, or the server named no limit.
            context = int(0.8 * (size + self.thinking_tokens))
        if (context := max(LEAST_CONTEXT, context)) < self.context_tokens:
            self._learned_context = context
            ledger.keep_note(self.limits_key, context)
            say(
                f"{self.spec} found a request too long, so calls are now kept to {context:,} "
                "tokens; models.context_tokens sets this"
            )
