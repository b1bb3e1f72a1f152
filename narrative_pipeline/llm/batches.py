"""Calls through a provider's batch API: half the price, within a day.

A batch is written to the ledger before it is sent, so that any later run can find and finish it.
"""

from collections import deque
from collections.abc import Callable, Iterable
from time import sleep
from typing import TypeVar
from uuid import uuid4

from narrative_pipeline.errors import UserError
from narrative_pipeline.llm.backoff import Backoff, giving_up
from narrative_pipeline.llm.jobs import Job, Jobs
from narrative_pipeline.llm.messages import ATTEMPTS, CallError, Outcome, Problem, Usage
from narrative_pipeline.llm.providers.base import Json
from narrative_pipeline.progress import say

# OpenAI takes 50,000 requests and 200 MB, Anthropic 100,000 and 256 MB.
MOST_REQUESTS = 20_000
MOST_BYTES = 50_000_000
FIRST_POLL = 0.2
SLOWEST_POLL = 60.0
Result = TypeVar("Result")


class Batches:
    def __init__(self, jobs: Jobs, waiting: Iterable[Job]) -> None:
        self._jobs, self._endpoint = jobs, jobs.endpoint
        self._backoff = Backoff(jobs.endpoint.spec)
        self._announced: set[str] = set()
        self.waiting = deque(waiting)

    def finish(self, report: Callable[[int], None]) -> None:
        """Send what waits, if batches are on, and wait for every batch that holds a request."""
        jobs, poll = self._jobs, FIRST_POLL
        try:
            while True:
                running = len(jobs.in_batches)
                self._collect()
                poll = (
                    FIRST_POLL if len(jobs.in_batches) < running else min(1.5 * poll, SLOWEST_POLL)
                )
                while self._may_send() and self._submit():
                    pass
                jobs.ledger.commit()
                if not jobs.in_batches and not self._may_send():
                    return
                report(len(jobs.keys) - len(jobs.in_batches) - len(self.waiting))
                sleep(poll)
        except CallError as error:
            if any(result is None for result in jobs.results.values()):
                raise UserError(giving_up(error.outcome)) from None

    def _may_send(self) -> bool:
        return self._endpoint.settings.batch and bool(self.waiting) and not self._jobs.stopped

    def _submit(self) -> bool:
        jobs, provider, name = self._jobs, self._endpoint.provider, uuid4().hex
        bodies: dict[str, Json] = {}
        size = 0
        while self.waiting and len(bodies) < MOST_REQUESTS and size < MOST_BYTES:
            verdict = jobs.reserve(self.waiting[0], alone=not jobs.in_batches, batch=name)
            if verdict in ("wait", "stop"):
                break
            job = self.waiting.popleft()
            if verdict == "go":
                bodies[job.request.key] = provider.body(job.request, job.user, job.max_tokens)
                jobs.in_batches[job.request.key] = job
                size += job.request.input_bytes
        if not bodies:
            return False
        jobs.ledger.open_batch(name)
        tried = False

        def send() -> str:
            nonlocal tried
            # An error does not prove that the batch failed to arrive.
            found = self._find(name) if tried else None
            tried = True
            return found or provider.submit_batch(name, bodies)

        try:
            jobs.ledger.identify_batch(name, self._patiently(send))
        except CallError as error:
            if error.outcome.problem in (Problem.FATAL, Problem.REJECTED):
                jobs.ledger.close_batch(name)
            raise
        jobs.ledger.commit()
        return True

    def _find(self, name: str) -> str | None:
        ledger = self._jobs.ledger
        batches = ledger.batches()
        known = {batch_id for _, batch_id in batches.values() if batch_id}
        size = len(ledger.open_calls(name))
        return self._endpoint.provider.find_batch(name, size, batches[name][0], known)

    def _collect(self) -> None:
        jobs = self._jobs
        outcomes: dict[str, Outcome] = {}
        for name in set(filter(None, map(jobs.ledger.batch_of, jobs.in_batches))):
            outcomes |= self._collect_one(name)
        for key, job in list(jobs.in_batches.items()):
            if jobs.ledger.batch_of(key):
                continue
            del jobs.in_batches[key]
            outcome, before = outcomes.get(key), job.attempts
            jobs.recall(job)
            if outcome and outcome.problem and outcome.problem not in ATTEMPTS:
                jobs.fail(job, outcome)
            elif not jobs.is_answered(job) and (job.attempts == before or jobs.try_again(job)):
                self.waiting.append(job)

    def _collect_one(self, name: str) -> dict[str, Outcome]:
        ledger = self._jobs.ledger
        if not ledger.batches()[name][1] and ledger.is_being_sent(name):
            return {}
        batch_id = ledger.batches()[name][1] or self._patiently(lambda: self._find(name))
        if batch_id is None:
            ledger.close_batch(name)
            return {}
        ledger.identify_batch(name, batch_id)
        try:
            found = self._patiently(lambda: self._endpoint.provider.batch_results(batch_id))
        except CallError as error:
            if error.outcome.status not in (400, 404):
                raise
            ledger.close_batch(name)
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
        ledger.lock()
        for call in ledger.open_calls(name):
            outcome = outcomes[call.key] = found.get(call.key, skipped)
            if outcome.usage or outcome.problem in (None, *ATTEMPTS):
                likely = Usage(call.input_tokens, output=call.output_tokens)
                ending = self._jobs.ending(outcome, likely, batch=True)
                ledger.record(call._replace(batch_id=batch_id, **ending))
        ledger.close_batch(name)
        ledger.commit()
        return outcomes

    def _patiently(self, action: Callable[[], Result]) -> Result:
        self._jobs.ledger.commit()
        waits = 0
        while True:
            try:
                with self._endpoint.provider.translating_errors():
                    result = action()
            except CallError as error:
                wait = self._backoff.wait(error.outcome, waits, self._endpoint.has_answered)
                if wait is None:
                    raise
                sleep(wait)
                waits += 1
            else:
                self._endpoint.has_answered = True
                return result
