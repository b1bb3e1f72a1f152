"""OpenAI's Chat Completions and Batch, which llama.cpp, Ollama and vLLM follow."""

from typing import Any

import openai
from pydantic_core import to_json

from narrative_pipeline.llm.messages import CallError, Outcome, Problem, Request, Usage
from narrative_pipeline.llm.providers.base import CONTEXT_FULL, CUT_OFF, REFUSAL, Json, Provider
from narrative_pipeline.llm.schema import plain_schema

ENDPOINT = "/v1/chat/completions"
A_DAY = 86_400


class OpenAIProvider(Provider):
    sdk = openai
    prefix = "OPENAI"
    key_variables = ("OPENAI_API_KEY",)
    home = "https://api.openai.com/v1"
    path = "/chat/completions"

    def _open(self, key: str, **options: Any) -> openai.OpenAI:
        # Left out, the admin key would be read from the environment.
        return openai.OpenAI(api_key=key, admin_api_key="", **options)

    def body(self, request: Request[Any], user: str, max_tokens: int) -> Json:
        shape: type = request.shape
        schema = {"name": request.purpose, "strict": True, "schema": plain_schema(shape)}
        return {
            "model": self.model,
            "max_completion_tokens": max_tokens,
            "messages": [
                {"role": "system", "content": request.system},
                {"role": "user", "content": user},
            ],
            "response_format": {"type": "json_schema", "json_schema": schema},
        }

    def send(self, body: Json) -> Outcome:
        outcome = super().send(body)
        if outcome.problem == Problem.CUT_OFF and (usage := outcome.usage):
            # llama.cpp also says "length" when its context, a multiple of 256, is full.
            early = usage.output < body["max_completion_tokens"]
            total = usage.input + usage.output
            if early and total > 1000 and total % 256 in (0, 255):
                outcome.problem, outcome.reason = CONTEXT_FULL
        return outcome

    def _read(self, reply: Json) -> Outcome:
        choice = reply["choices"][0]
        message, stop = choice["message"], choice.get("finish_reason")
        outcome = Outcome(message.get("content") or message.get("refusal") or "")
        if counts := reply.get("usage"):
            cache = counts.get("prompt_tokens_details") or {}
            read, written = cache.get("cached_tokens") or 0, cache.get("cache_write_tokens") or 0
            outcome.usage = Usage(
                counts["prompt_tokens"], read, written, counts["completion_tokens"]
            )
        if message.get("refusal") or stop == "content_filter":
            outcome.problem, outcome.reason = REFUSAL
        elif stop == "length":
            outcome.problem, outcome.reason = CUT_OFF
        if reply.get("system_fingerprint") == "fp_ollama" and not self.settings.context_tokens:
            outcome.problem = Problem.FATAL
            outcome.reason = (
                "Ollama cuts a long prompt without saying so: set models.context_tokens to the "
                "context length that `ollama ps` shows, and documents are read in parts that fit"
            )
        return outcome

    def submit_batch(self, name: str, bodies: dict[str, Json]) -> str:
        lines = (
            to_json({"custom_id": key, "method": "POST", "url": ENDPOINT, "body": body})
            for key, body in bodies.items()
        )
        file = self.client.files.create(file=(f"{name}.jsonl", b"\n".join(lines)), purpose="batch")
        return self.client.batches.create(
            input_file_id=file.id,
            endpoint=ENDPOINT,
            completion_window="24h",
            metadata={"narratives": name},
        ).id

    def find_batch(self, name: str, size: int, sent_at: float, known: set[str]) -> str | None:
        for batch in self.client.batches.list(limit=100):
            if (batch.metadata or {}).get("narratives") == name:
                return batch.id
            if batch.created_at < sent_at - A_DAY:
                break
        return None

    def batch_results(self, batch_id: str) -> dict[str, Outcome] | None:
        batch = self.client.batches.retrieve(batch_id)
        if batch.status == "failed":
            said = batch.errors.data[0].message if batch.errors and batch.errors.data else "failed"
            raise CallError(self.http_error(400, said))
        if batch.status not in ("completed", "expired", "cancelled"):
            return None
        outcomes = {}
        for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
            for line in self.json_lines(self.client.files.content(file_id).content):
                key, response = line["custom_id"], line.get("response")
                if not response:
                    outcomes[key] = self.http_error(503, line.get("error"))
                elif response["status_code"] == 200:
                    outcomes[key] = self.outcome(response["body"])
                else:
                    outcomes[key] = self.http_error(response["status_code"], response["body"])
        return outcomes
