"""The books of a set of requests: what the ledger has, what a call may cost, what came of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from narrative_pipeline.llm.budget import Budget, Charge
from narrative_pipeline.llm.endpoint import Endpoint
from narrative_pipeline.llm.ledger import Call
from narrative_pipeline.llm.ledger_writer import LedgerWriter
from narrative_pipeline.llm.messages import ATTEMPTS, Failure, Outcome, Problem, Request, Usage
from narrative_pipeline.llm.schema import parse_reply
from narrative_pipeline.llm.settings import BudgetSettings

# Providers add a system prompt of their own, to explain the schema.
WRAPPING_TOKENS = 500
NO_REPLY = "no reply came; its tokens are an estimate"
# What to do with a request that failed before: leave it, retry it within its attempts, or try it
# afresh because the run cannot do without it.
Policy = Literal["leave", "retry", "insist"]
Verdict = Literal["go", "wait", "stop", "done"]  # done: another process has paid for it


@dataclass(slots=True, eq=False)
class Job:
    request: Request[Any]
    attempts: int = 0  # in all runs
    tries: int = 0  # in this one
    waits: int = 0
    cut_offs: int = 0
    problem: Problem | None = None
    reason: str = ""
    max_tokens: int = 0

    @property
    def likely_usage(self) -> Usage:
        return Usage(self.request.input_tokens, output=self.request.likely_output)

    @property
    def user(self) -> str:
        if self.problem != Problem.INVALID:
            return self.request.user
        return f"{self.request.user}\n\nYour last try failed: {self.reason}. Reply with JSON only."


class Jobs:
    def __init__(
        self, endpoint: Endpoint, ledger: LedgerWriter, budget: BudgetSettings, policy: Policy
    ) -> None:
        self.endpoint, self.ledger = endpoint, ledger
        self._budget, self._policy = budget, policy
        self.keys: list[str] = []
        self.results: dict[str, Any] = {}  # by key: a reply, a Failure, or None
        self.in_batches: dict[str, Job] = {}
        self.stopped: str | None = None

    def unanswered(self, requests: Iterable[Request[Any]]) -> Iterator[Job]:
        """Answer from the ledger where it can, and give the rest."""
        for request in requests:
            self.keys.append(request.key)
            if len(self.keys) % 200 == 0:
                self.ledger.commit()  # a long run of known requests must not shut others out
            if request.key not in self.results and self.recall(job := Job(request)):
                yield job

    def recall(self, job: Job) -> bool:
        """Bring a job up to date with the ledger, and tell whether it needs a call."""
        key = job.request.key
        job.attempts = job.cut_offs = 0
        for call_id, problem, reason, reply in self.ledger.history(key):
            if problem is None:
                outcome = self._judge(job, Outcome(reply))
                if outcome.problem is None:
                    return False
                problem, reason = outcome.problem, outcome.reason
                self.ledger.mark_unusable(call_id, problem, reason)
            if problem in ATTEMPTS:
                self._count(job, Problem(problem), reason)
        self.results[key] = None
        if self.ledger.batch_of(key):
            self.in_batches[key] = job
            return False
        if self._policy == "insist":
            return True
        if job.attempts:
            # This stands if the call cannot be made, so a finished study replays with no key.
            self.results[key] = self._failure(job)
            return self._policy == "retry" and job.attempts < self.endpoint.attempts
        return True

    def is_answered(self, job: Job) -> bool:
        return not isinstance(self.results[job.request.key], Failure | None)

    def is_still_open(self, job: Job) -> bool:
        self.recall(job)
        return not self.is_answered(job) and job.request.key not in self.in_batches

    def reserve(self, job: Job, alone: bool, batch: str | None = None) -> Verdict:
        """Open a call in the ledger if it is still needed and fits the budget."""
        request, ledger = job.request, self.ledger
        ledger.lock()
        if ledger.is_paid(request.key) and not self.is_still_open(job):
            return "done"
        if ledger.is_open(request.key):
            ledger.others_in_flight()
            return "wait"
        refusal = self._open(job, self.endpoint.max_tokens(request, job.cut_offs), batch)
        if refusal and (not alone or ledger.others_in_flight()):
            return "wait"  # calls in flight will give back most of what they hold
        if refusal and not job.cut_offs:
            # The last of a budget may pay for a reply without the room to think.
            refusal = self._open(job, min(job.max_tokens, request.reply_tokens), batch)
        self.stopped = refusal
        return "stop" if refusal else "go"

    def _open(self, job: Job, max_tokens: int, batch: str | None) -> str | None:
        job.max_tokens = max_tokens
        bounds = job.request.input_bytes + WRAPPING_TOKENS, max_tokens
        read, written = (round(self.endpoint.excess * bound) for bound in bounds)
        cost = self.endpoint.tariff.cost(Usage(read, 0, read, written), batch is not None)
        charge = Charge(cost, read + written)
        if refusal := Budget(self._budget, self.ledger.committed()).refusal(charge):
            return refusal
        lost = self._call(job, Outcome(problem=Problem.LOST, reason=NO_REPLY))
        self.ledger.open_call(lost, *charge, batch)
        return None

    def settle(self, job: Job, outcome: Outcome) -> None:
        """Release a call's reservation, and record it if it may have been paid for."""
        if outcome.problem is None:
            self._judge(job, outcome)
        if outcome.is_free:
            self.ledger.close_call(job.request.key)
            return
        call = self._call(job, outcome)
        self.ledger.record(call)
        self.endpoint.excess = max(
            self.endpoint.excess,
            call.input_tokens / (job.request.input_bytes + WRAPPING_TOKENS),
            call.output_tokens / job.max_tokens,
        )

    def fail(self, job: Job, outcome: Outcome) -> bool:
        """Note a failed try, and tell whether another is worth making at once."""
        assert outcome.problem is not None
        key = job.request.key
        if outcome.problem not in ATTEMPTS:
            if outcome.problem == Problem.TOO_LONG:
                self.endpoint.learn_context(self.ledger, job.request, outcome.reason)
            self.results[key] = Failure(outcome.reason, job.attempts, True, outcome.problem)
            return False
        if outcome.status:
            self.ledger.record(self._call(job, outcome))
        self._count(job, outcome.problem, outcome.reason)
        return self.try_again(job)

    def try_again(self, job: Job) -> bool:
        job.tries += 1
        if self._policy == "insist":
            again = job.tries < self.endpoint.attempts and job.problem != Problem.REJECTED
        else:
            mendable = job.problem in (Problem.CUT_OFF, Problem.INVALID)
            again = mendable and job.tries < 2 and job.attempts < self.endpoint.attempts
        if not again:
            self.results[job.request.key] = self._failure(job)
        return again

    def _judge(self, job: Job, outcome: Outcome) -> Outcome:
        request = job.request
        try:
            reply = parse_reply(outcome.text, request.shape)
            if request.check:
                request.check(reply)
            self.results[request.key] = request.keep(reply) if request.keep else reply
        except ValueError as error:
            outcome.problem = Problem.INVALID
            outcome.reason = f"the reply could not be used ({str(error)[:200]})"
        return outcome

    def _count(self, job: Job, problem: Problem, reason: str) -> None:
        job.attempts += 1
        job.cut_offs += problem == Problem.CUT_OFF
        job.problem, job.reason = problem, reason

    def _failure(self, job: Job) -> Failure:
        assert job.problem is not None
        return Failure(job.reason, job.attempts, job.attempts < self.endpoint.attempts, job.problem)

    def _call(self, job: Job, outcome: Outcome) -> Call:
        request = job.request
        return Call(
            key=request.key,
            model=self.endpoint.spec,
            purpose=request.purpose,
            subject=request.subject,
            batch_id=None,
            instructions_key=self.ledger.instructions_key(request.system),
            prompt=job.user,
            **self.ending(outcome, job.likely_usage),
        )

    def ending(self, outcome: Outcome, likely: Usage, batch: bool = False) -> dict[str, Any]:
        """The fields of a Call that its outcome decides."""
        usage = outcome.usage or (Usage() if outcome.status else likely)
        return {
            "input_tokens": usage.input,
            "cached_tokens": usage.cache_read,
            "output_tokens": usage.output,
            "cost": self.endpoint.tariff.cost(usage, batch),
            "problem": outcome.problem,
            "error": outcome.reason or None,
            "reply": outcome.text or None,
        }
