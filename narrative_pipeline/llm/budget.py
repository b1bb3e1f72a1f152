"""The hard cap: a call is sent only if its greatest possible cost fits in what is left."""

from typing import NamedTuple

from narrative_pipeline.llm.ledger import Spent
from narrative_pipeline.llm.settings import DEFAULT_TOKENS, BudgetSettings


class Charge(NamedTuple):
    usd: float | None  # None where the price is unknown
    tokens: int


class Budget:
    def __init__(self, settings: BudgetSettings, committed: Spent) -> None:
        self._settings = settings
        self._counts_every_token = settings.tokens is not None
        self.token_cap = DEFAULT_TOKENS if settings.tokens is None else settings.tokens
        self.usd = committed.usd
        self.tokens = committed.tokens if self._counts_every_token else committed.unpriced_tokens

    def add(self, charge: Charge) -> None:
        self.usd += charge.usd or 0.0
        self.tokens += self._counted(charge)

    def refusal(self, charge: Charge) -> str | None:
        """Why a charge does not fit, and how to go on; None if it fits."""
        if charge.usd and self.usd + charge.usd > self._settings.usd:
            return (
                f"Stopped at the budget: ${self.usd:z,.4f} of ${self._settings.usd:,g} is taken, "
                f"and the next call could cost ${charge.usd:.4f}. Every reply is kept; to go on, "
                "raise budget.usd in narratives.yaml and run again"
            )
        if self._counted(charge) and self.tokens + charge.tokens > self.token_cap:
            why = " (the model has no known price)" if charge.usd is None else ""
            return (
                f"Stopped at the budget: {self.tokens:,} of {self.token_cap:,} tokens are used"
                f"{why}, and the next call could take {charge.tokens:,}. Every reply is kept; to "
                "go on, raise budget.tokens in narratives.yaml and run again"
            )
        return None

    def _counted(self, charge: Charge) -> int:
        return charge.tokens if self._counts_every_token or charge.usd is None else 0
