"""Calls through a provider's batch API: half the price, within a day.

A batch is written to the ledger before it is sent, so that any later run can find and finish it.
"""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar
from uuid import uuid4

from narrative_pipeline.errors import UserError
from narrative_pipeline.llm.backoff import Backoff, giving_up
from narrative_pipeline.llm.jobs import Job, Jobs
from narrative_pipeline.llm.ledger import Call
from narrative_pipeline.llm.messages import ATTEMPTS, CallError, Outcome, Problem, Usage
from narrative_pipeline.llm.providers.base import Json
from narrative_pipeline.progress import say

# OpenAI takes 50,000 requests and 200 MB, Anthropic 100,000 and 256 MB.
MOST_REQUESTS = 20_000
MOST_BYTES = 50_000_000
Result = TypeVar("Result")


class Batches:
    def __init__(self, jobs: Jobs, waiting: Iterable[Job]) -> None:
        self._jobs, self._endpoint = jobs, jobs.endpoint
        self._backoff = Backoff(jobs.endpoint.spec)
        self._announced: set[str] = set()
        self.waiting = list(waiting)

    def advance(self) -> bool:
        """Collect the batches that have ended, send what waits, and tell whether any still run."""
        jobs = self._jobs
        try:
            running = self._collect()
            if self._endpoint.settings.batch and self.waiting:
                # Another process may have had a turn since these were looked up.
                self.waiting = [job for job in self.waiting if jobs.is_still_open(job)]
                while self.waiting and self._submit(running):
                    running = True
        except CallError as error:
            if any(result is None for result in jobs.results.values()):
                raise UserError(giving_up(error.outcome)) from None
            return False
        return bool(jobs.in_batches)

    def _submit(self, others_run: bool) -> bool:
        jobs, provider, name = self._jobs, self._endpoint.provider, uuid4().hex
        bodies: dict[str, Json] = {}
        size = 0
        for job in self.waiting[:MOST_REQUESTS]:
            alone = not (bodies or others_run)
            if refusal := jobs.reserve(job, alone, batch=name):
                jobs.stopped = refusal if alone else None
                break
            bodies[job.request.key] = provider.body(job.request, job.user, job.max_tokens)
            jobs.in_batches[job.request.key] = job
            if (size := size + job.request.input_bytes) > MOST_BYTES:
                break
        if not bodies:
            return False
        del self.waiting[: len(bodies)]
        jobs.turn.open_batch(name)
        jobs.turn.commit()
        tried = False

        def send() -> str:
            nonlocal tried
            # An error does not prove that the batch failed to arrive.
            found = self._find(name) if tried else None
            tried = True
            return found or provider.submit_batch(name, bodies)

        try:
            jobs.turn.identify_batch(name, self._patiently(send))
        except CallError as error:
            if error.outcome.problem in (Problem.FATAL, Problem.REJECTED):
                jobs.turn.close_batch(name)
            raise
        jobs.turn.commit()
        return True

    def _find(self, name: str) -> str | None:
        turn = self._jobs.turn
        batches = turn.batches()
        known = {batch_id for _, batch_id in batches.values() if batch_id}
        size = len(turn.open_calls(name))
        return self._endpoint.provider.find_batch(name, size, batches[name][0], known)

    def _collect(self) -> bool:
        jobs = self._jobs
        outcomes: dict[str, Outcome] = {}
        for name in set(filter(None, map(jobs.turn.batch_of, jobs.in_batches))):
            outcomes |= self._collect_one(name)
        for key, job in list(jobs.in_batches.items()):
            if jobs.turn.batch_of(key):
                continue
            del jobs.in_batches[key]
            outcome, before = outcomes.get(key), job.attempts
            jobs.recall(job)
            if outcome and outcome.problem and outcome.problem not in ATTEMPTS:
                jobs.fail(job, outcome)
            elif not jobs.is_answered(job) and (job.attempts == before or jobs.try_again(job)):
                self.waiting.append(job)
        jobs.begin(jobs.turn)  # the reservations of ended batches are free again
        return bool(jobs.in_batches)

    def _collect_one(self, name: str) -> dict[str, Outcome]:
        turn = self._jobs.turn
        batch_id = turn.batches()[name][1] or self._patiently(lambda: self._find(name))
        if batch_id is None:
            turn.close_batch(name)
            return {}
        turn.identify_batch(name, batch_id)
        try:
            found = self._patiently(lambda: self._endpoint.provider.batch_results(batch_id))
        except CallError as error:
            if error.outcome.status not in (400, 404):
                raise
            turn.close_batch(name)
            raise UserError(
                f"The batch {batch_id} failed or is gone ({error.outcome.reason}): run again to "
                "send its requests anew, with models.batch: false if it keeps failing"
            ) from None
        if found is None:
            if batch_id not in self._announced:
                self._announced.add(batch_id)
                say(f"Waiting for the batch {batch_id}, a day at most; a later run can resume it")
            return {}
        skipped = Outcome(problem=Problem.BUSY, reason="its batch expired or was cancelled")
        outcomes = {}
        for call in turn.open_calls(name):
            outcome = outcomes[call.key] = found.get(call.key, skipped)
            if outcome.usage or outcome.problem in (None, *ATTEMPTS):
                turn.record(self._ended(call, outcome, batch_id))
        turn.close_batch(name)
        turn.commit()
        return outcomes

    def _ended(self, call: Call, outcome: Outcome, batch_id: str) -> Call:
        estimate = Usage() if outcome.status else Usage(call.input_tokens, 0, 0, call.output_tokens)
        usage = outcome.usage or estimate
        return call._replace(
            input_tokens=usage.input,
            cached_tokens=usage.cache_read,
            output_tokens=usage.output,
            cost=self._endpoint.tariff.cost(usage, batch=True),
            batch_id=batch_id,
            problem=outcome.problem,
            error=outcome.reason or None,
            reply=outcome.text or None,
        )

    def _patiently(self, action: Callable[[], Result]) -> Result:
        waits = 0
        while True:
            try:
                with self._endpoint.provider.translating_errors():
                    result = action()
            except CallError as error:
                wait = self._backoff.wait(error.outcome, waits, self._endpoint.has_answered)
                if wait is None:
                    raise
                time.sleep(wait)
                waits += 1
            else:
                self._endpoint.has_answered = True
                return result
