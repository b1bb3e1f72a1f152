"""Anthropic's Messages and Message Batches."""

from typing import Any

import anthropic

from narrative_pipeline.llm.messages import Outcome, Problem, Request, Usage
from narrative_pipeline.llm.providers.base import CONTEXT_FULL, CUT_OFF, REFUSAL, Json, Provider
from narrative_pipeline.llm.schema import plain_schema

CLOCK_SKEW = 300
_STOPS = {
    "refusal": REFUSAL,
    "max_tokens": CUT_OFF,
    "model_context_window_exceeded": CONTEXT_FULL,
    "schema_enforcement_failed": (Problem.INVALID, "the reply did not follow the schema"),
}


class AnthropicProvider(Provider):
    sdk = anthropic
    prefix = "ANTHROPIC"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    home = "https://api.anthropic.com"
    path = "/v1/messages"

    def _open(self, key: str, **options: Any) -> anthropic.Anthropic:
        if self.key_variable == "ANTHROPIC_AUTH_TOKEN":
            return anthropic.Anthropic(auth_token=key, **options)
        return anthropic.Anthropic(api_key=key, **options)

    def body(self, request: Request[Any], user: str, max_tokens: int) -> Json:
        system: Json = {"type": "text", "text": request.system}
        if request.subject is not None:
            # Writing to the cache costs extra, which only calls that share instructions earn back.
            system["cache_control"] = {"type": "ephemeral"}
        shape: type = request.shape
        schema = plain_schema(shape, limit_lists=False)
        return {
            "model": self.model,
            "max_tokens": max_tokens,
            "system": [system],
            "messages": [{"role": "user", "content": user}],
            "output_config": {"format": {"type": "json_schema", "schema": schema}},
        }

    def _read(self, reply: Json) -> Outcome:
        outcome = Outcome("".join(b["text"] for b in reply["content"] if b["type"] == "text"))
        if counts := reply.get("usage"):
            read = counts.get("cache_read_input_tokens") or 0
            written = counts.get("cache_creation_input_tokens") or 0
            total = counts["input_tokens"] + read + written
            outcome.usage = Usage(total, read, written, counts["output_tokens"])
        outcome.problem, outcome.reason = _STOPS.get(reply.get("stop_reason", ""), (None, ""))
        return outcome

    def submit_batch(self, name: str, bodies: dict[str, Json]) -> str:
        requests = [{"custom_id": key, "params": body} for key, body in bodies.items()]
        return self.client.messages.batches.create(requests=requests).id

    def find_batch(self, name: str, size: int, sent_at: float, known: set[str]) -> str | None:
        # A batch carries no label, so its time and size must do. Results are matched by key.
        gaps = {}
        for batch in self.client.messages.batches.list(limit=100):
            gap = batch.created_at.timestamp() - sent_at
            if gap < -CLOCK_SKEW:
                break
            if batch.id not in known and sum(batch.request_counts.to_dict().values()) == size:
                gaps[batch.id] = abs(gap)
        return min(gaps, key=gaps.__getitem__, default=None)

    def batch_results(self, batch_id: str) -> dict[str, Outcome] | None:
        batch = self.client.messages.batches.retrieve(batch_id)
        if batch.processing_status != "ended":
            return None
        # Not the batch's results_url, which could send the key to another host.
        lines = self.client.get(f"/v1/messages/batches/{batch_id}/results", cast_to=bytes)
        outcomes = {}
        for line in self.json_lines(lines):
            result = line["result"]
            if result["type"] == "succeeded":
                outcomes[line["custom_id"]] = self.outcome(result["message"])
            elif result["type"] == "errored":
                status = 400 if "invalid_request_error" in str(result["error"]) else 503
                outcomes[line["custom_id"]] = self.http_error(status, result["error"])
        return outcomes
