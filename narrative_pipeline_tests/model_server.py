"""A local stand-in for Anthropic's and OpenAI's servers, batches included.

    with ModelServer() as server:
        os.environ.update(server.environment)
        server.script = lambda asked: Fault(429) if asked.number % 3 == 0 else None

A script returns a Fault, a Reply, a dict to send as JSON, or None for a sensible answer.
"""

import json
import re
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from narrative_pipeline_tests.model_limits import batch_fault, request_fault, schema_fault
from narrative_pipeline_tests.model_replies import Asked, Json, sensible_reply

KEY = "sk-stand-in-0123456789abcdef"
_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
_FINISH = {"end_turn": "stop", "max_tokens": "length", "refusal": "stop"}


@dataclass
class Fault:
    status: int
    message: str = "scripted fault"
    retry_after: float | None = None

    @property
    def body(self) -> Json:
        kind = _ERROR_TYPES.get(self.status, "api_error")
        return {"type": "error", "error": {"type": kind, "message": self.message}}


@dataclass
class Reply:
    text: str
    stop: str = "end_turn"  # or max_tokens, or refusal


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, delay: float = 0.0, context: int = 200_000) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.delay, self.context = delay, context
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key: str | None = KEY  # None lets anyone in
        self.script: Callable[[Asked], Fault | Reply | Json | None] = lambda asked: None
        self.extra: Json = {}  # further fields of every reply
        self.requests: list[Asked] = []  # those that were answered, and so paid for
        self.arrivals = self.in_flight = self.most_in_flight = 0
        self.headers: list[dict[str, str]] = []
        self.batches: dict[str, Json] = {}
        self.hold_batches = False
        self.after_submission: Callable[[], Fault | None] = lambda: None
        self.files: dict[str, list[Json]] = {}
        self._lock, self.arrival = threading.Lock(), threading.local()

    @property
    def environment(self) -> dict[str, str]:
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
        }

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # tests kill their clients
            super().handle_error(request, client_address)

    def complete(self, provider: str, body: Json, batched: bool = False) -> Fault | Json:
        asked = _parse(provider, body)
        with self._lock:
            self.arrivals += 1
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
            asked.number, asked.batched = self.arrivals, batched
        try:
            reply = self._rejection(asked, body) or self.script(asked) or sensible_reply(asked)
            if isinstance(reply, Fault):
                return reply
            if not isinstance(reply, Reply):
                reply = Reply(json.dumps(reply, ensure_ascii=False))
            if len(reply.text) > 4 * asked.max_tokens:
                reply = Reply(reply.text[: 4 * asked.max_tokens], "max_tokens")
            asked.output_tokens = len(reply.text) // 4
            self.requests.append(asked)
            time.sleep(max(0.0, self.arrival.time + self.delay - time.monotonic()))
            return _wire(asked, reply) | self.extra
        finally:
            with self._lock:
                self.in_flight -= 1

    def _rejection(self, asked: Asked, body: Json) -> Fault | None:
        schema = json.dumps(asked.schema, separators=(",", ":"))
        size = asked.input_tokens = len((asked.system + asked.user + schema).encode()) // 4
        fault = request_fault(asked.provider, body, asked.max_tokens)
        fault = fault or _schema_fault(asked.provider, schema)
        if asked.provider == "anthropic" and size > self.context:
            fault = f"prompt is too long: {size} tokens > {self.context} maximum"
        elif asked.provider == "openai" and size + asked.max_tokens > self.context:
            fault = f"This model's maximum context length is {self.context} tokens."
        return Fault(400, fault) if fault else None

    def route(self, method: str, path: str, content: bytes) -> Fault | Json | list[Json]:
        provider = "anthropic" if path.startswith("/v1/messages") else "openai"
        match method, path.removeprefix("/v1/").removeprefix("messages/").split("/"):
            case "POST", ["messages"] | ["chat", "completions"]:
                return self.complete(provider, json.loads(content))
            case "POST", ["files"]:
                name = f"file-{len(self.files)}"
                self.files[name] = list(
                    map(json.loads, re.findall(rb'^\{"custom_id.*', content, re.M))
                )
                return {"id": name, "object": "file"}
            case "GET", ["files", name, "content"]:
                return self.files[name]
            case "POST", ["batches"]:
                return self._submit(provider, json.loads(content))
            case "GET", ["batches"]:
                return {"data": list(map(self._batch, reversed(self.batches))), "has_more": False}
            case "GET", ["batches", name] if name in self.batches:
                return self._batch(name)
            case "GET", ["batches", name, "results"]:
                return self.files[f"{name}-output"] + self.files[f"{name}-errors"]
        return Fault(404, "no such path")

    def _submit(self, provider: str, body: Json) -> Fault | Json:
        items = body["requests"] if provider == "anthropic" else self.files[body["input_file_id"]]
        if fault := batch_fault(provider, [item["custom_id"] for item in items]):
            return Fault(400, fault)
        name = f"batch_{len(self.batches)}"
        output = self.files[f"{name}-output"] = []
        errors = self.files[f"{name}-errors"] = []
        for item in reversed(items):  # the providers promise no order
            result = self.complete(provider, item.get("params") or item["body"], batched=True)
            if isinstance(result, Fault):
                line = {"type": "errored", "error": result.body}, result.status, result.body
            else:
                line = {"type": "succeeded", "message": result}, 200, result
            wire = {"response": {"status_code": line[1], "body": line[2]}}
            wire = {"result": line[0]} if provider == "anthropic" else wire
            (output if line[1] == 200 else errors).append({"custom_id": item["custom_id"], **wire})
        self.batches[name] = {
            "provider": provider,
            "size": len(items),
            "at": time.time(),
            "metadata": body.get("metadata"),
        }
        return self.after_submission() or self._batch(name)

    def _batch(self, name: str) -> Json:
        batch, ended = self.batches[name], not self.hold_batches
        if batch["provider"] == "anthropic":
            counts = dict.fromkeys(("processing", "succeeded", "errored", "canceled", "expired"), 0)
            return {
                "id": name,
                "created_at": datetime.fromtimestamp(batch["at"], UTC).isoformat(),
                "processing_status": "ended" if ended else "in_progress",
                "request_counts": counts | {"succeeded" if ended else "processing": batch["size"]},
                "results_url": f"{self.url}/v1/messages/batches/{name}/results" if ended else None,
            }
        return {
            "id": name,
            "created_at": int(batch["at"]),
            "status": "completed" if ended else "in_progress",
            "metadata": batch["metadata"],
            "output_file_id": f"{name}-output" if ended else None,
            "error_file_id": f"{name}-errors" if ended else None,
        }


@lru_cache(maxsize=64)
def _schema_fault(provider: str, schema: str) -> str | None:
    return schema_fault(provider, json.loads(schema))


def _parse(provider: str, body: Json) -> Asked:
    user = body["messages"][-1]["content"]
    if provider == "anthropic":
        schema = body["output_config"]["format"]["schema"]
        system, limit = body["system"][0]["text"], body["max_tokens"]
    else:
        schema = body["response_format"]["json_schema"]["schema"]
        system, limit = body["messages"][0]["content"], body["max_completion_tokens"]
    return Asked(provider, body["model"], system, user, schema, limit)


def _wire(asked: Asked, reply: Reply) -> Json:
    common = {"id": f"reply_{asked.number}", "model": asked.model}
    if asked.provider == "anthropic":
        return common | {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": reply.text}] if reply.text else [],
            "stop_reason": reply.stop,
            "usage": {"input_tokens": asked.input_tokens, "output_tokens": asked.output_tokens},
        }
    field = "refusal" if reply.stop == "refusal" else "content"
    message = {"role": "assistant", "content": None, field: reply.text}
    return common | {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": _FINISH[reply.stop]}],
        "usage": {"prompt_tokens": asked.input_tokens, "completion_tokens": asked.output_tokens},
    }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: ModelServer

    def parse_request(self) -> bool:
        self.server.arrival.time = time.monotonic()  # the delay includes the server's own work
        return super().parse_request()

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        key = self.headers.get("x-api-key") or self.headers.get("authorization", "")[7:]
        if self.server.key not in (None, key):
            result: Any = Fault(401, f"Incorrect API key provided: {key}")
        else:
            result = self.server.route(self.command, self.path.partition("?")[0], content)
        fault = result if isinstance(result, Fault) else None
        lines = [fault.body] if fault else result if isinstance(result, list) else [result]
        payload = "\n".join(map(json.dumps, lines)).encode()
        self.send_response(fault.status if fault else 200)
        if fault and fault.retry_after is not None:
            self.send_header("retry-after", str(fault.retry_after))
        kind = "octet-stream" if isinstance(result, list) else "json"
        self.send_header("content-type", f"application/{kind}")
        self.send_header("content-length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        pass
