"""What a model costs and how much it can read, from the price list that genai-prices ships."""

from datetime import UTC, datetime
from typing import Any

import genai_prices
from genai_prices.types import TieredPrices

from narrative_pipeline.llm.messages import Usage
from narrative_pipeline.llm.settings import Price

BATCH_DISCOUNT = 0.5  # at both providers


class Tariff:
    def __init__(self, spec: str, own_price: Price | None) -> None:
        provider, _, model = spec.partition(":")
        self._own = own_price
        self._listed = self.context_tokens = None
        try:
            found = genai_prices.calc_price(genai_prices.Usage(), model, provider_id=provider).model
        except LookupError:
            return
        self.context_tokens = found.context_window
        prices = found.get_prices(datetime.now(UTC))
        if prices.input_mtok is not None and prices.output_mtok is not None:
            self._listed = prices

    def cost(self, usage: Usage, batch: bool = False) -> float | None:
        """In dollars; None if the price is unknown."""
        factor = BATCH_DISCOUNT if batch else 1.0
        if self._own:
            return factor * (usage.input * self._own.input + usage.output * self._own.output) / 1e6
        if self._listed is None:
            return None
        # The library's own sum takes longer than the rest of a call's bookkeeping.
        prices = self._listed
        fresh = max(0, usage.input - usage.cache_read - usage.cache_written)
        items = (
            (fresh, prices.input_mtok),
            (usage.cache_read, prices.cache_read_mtok or prices.input_mtok),
            (usage.cache_written, prices.cache_write_mtok or prices.input_mtok),
            (usage.output, prices.output_mtok),
        )
        return factor * sum(count * _rate(price, usage.input) for count, price in items) / 1e6


def _rate(price: Any, input_tokens: int) -> float:
    """Some models charge more for every token once the prompt passes a length."""
    if not isinstance(price, TieredPrices):
        return float(price)
    passed = [tier.price for tier in price.tiers if input_tokens > tier.start]
    return float(passed[-1] if passed else price.base)
