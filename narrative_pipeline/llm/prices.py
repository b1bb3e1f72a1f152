"""What a model costs and how much it can read, from the price list that genai-prices ships."""

from datetime import UTC, datetime

import genai_prices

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
        counts = genai_prices.Usage(
            input_tokens=max(usage.input, usage.cache_read + usage.cache_written),
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_written,
            output_tokens=usage.output,
        )
        return factor * float(self._listed.calc_price(counts)["total_price"])
