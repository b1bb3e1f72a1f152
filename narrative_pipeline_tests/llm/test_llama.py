"""Opt-in: set LLAMA_SERVER_URL to a running llama.cpp server, as docs/models.md describes."""

import os

import pytest

from narrative_pipeline_tests.model_fixtures import QUESTIONS, Bench, debate

URL = os.environ.get("LLAMA_SERVER_URL")


@pytest.mark.skipif(not URL, reason="LLAMA_SERVER_URL is not set")
def test_a_real_server_gives_answers_in_the_schema(tmp_path):
    bench, documents = Bench(None, tmp_path, "openai:llama"), debate(3)
    reading = bench.read(documents, QUESTIONS[:2], base_url=URL, concurrency=1)
    read = {answer.document_id for answer in reading.answers}
    # A very small model may ramble past the limit, which must end as a listed failure.
    assert read and len(read) + len(reading.failures) == 3
    assert all(answer.answer in QUESTIONS[0].answers for answer in reading.answers)
    assert (bench.ledger.calls()["input_tokens"] > 100).all()
