"""The exploration of scenarios, spread over workers."""

import math
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from termverify.errors import RunError, TermVerifyError
from termverify.explore import finding_file, findings
from termverify.explore.batches import Batch, Harvest, Lane
from termverify.explore.examination import Examined, unconfirmed
from termverify.explore.faults import Subject, Suspicion
from termverify.explore.guide import Guide
from termverify.explore.moves import choices_of
from termverify.explore.survey import Survey
from termverify.report import wording
from termverify.report.console import Console, bar
from termverify.runner.options import Options
from termverify.runner.suite import job_for
from termverify.runner.workers.pool import Pool
from termverify.runner.workers.worker import Job
from termverify.scenario.model import Scenario
from termverify.verdict.outcomes import errored, with_expected_failure
from termverify.verdict.results import Notice, Result, Suite, fails
from termverify.verdict.secrecy import hidden_result

DEFAULT_SEEDS = (20260909, 20260910, 20260911)
_PACKAGE = "termverify.explore"


class Budget(NamedTuple):
    out: str
    seeds: Sequence[int] = DEFAULT_SEEDS
    runs: int | None = None
    seconds: float | None = None
    unconfined: bool = False
    fail_fast: bool = False
    keep_steps: bool = False


def explore(scenarios: Sequence[Scenario], budget: Budget, pool: Pool, console: Console) -> Suite:
    """Explore one after another, until done or interrupted; then every worker has ended."""
    began = time.monotonic()
    campaigns: list[_Campaign] = []
    interrupted = False
    try:
        for scenario in scenarios:
            campaigns.append(_Campaign(scenario, budget, pool, console))
            campaigns[-1].run()
            if campaigns[-1].stopped:
                break
        pool.close()
    except KeyboardInterrupt:
        interrupted = True
        pool.close()
        for campaign in campaigns[-1:]:
            campaign.salvage()
    return Suite(
        tuple(result for campaign in campaigns for result in campaign.results),
        round((time.monotonic() - began) * 1000),
        interrupted=interrupted,
        not_run=len(scenarios) - len(campaigns),
        notes=tuple(campaign.summary() for campaign in campaigns if campaign.sequences),
    )


class _Campaign:
    _subject: Subject

    def __init__(self, scenario: Scenario, budget: Budget, pool: Pool, console: Console) -> None:
        assert scenario.exploration is not None
        self._scenario, self._budget, self._pool, self._console = scenario, budget, pool, console
        self._runs = budget.runs or (math.inf if budget.seconds else scenario.exploration.runs)
        self._lanes = {seed: Lane(seed, self._runs) for seed in budget.seeds}
        self._began = time.time()
        self._deadline = self._began + (budget.seconds or math.inf)
        self._findings = findings.Findings()
        self._pending: list[tuple[Batch, Suspicion]] = []
        self._screens: set[int] = set()
        self._moves = self.sequences = 0
        self.results: list[Result] = []

    @property
    def stopped(self) -> bool:
        return self._budget.fail_fast and any(fails(result, False) for result in self.results)

    def run(self) -> None:
        try:
            survey: Survey = self._pool.call(
                self._job("survey.survey", 3, self._scenario, self._budget.unconfined)
            )
            if survey.subject is None:
                self._report(survey.result)
                return
            self._subject = survey.subject
            while not self.stopped and time.time() < self._deadline and (batches := self._round()):
                self._search(batches)
            if not self.stopped and self._subject.exploration.length:
                self._try_the_untried()
            self._conclude(survey.result)
        except TermVerifyError as error:
            self._pool.close()
            self._report(errored(self._scenario, str(error)))

    def salvage(self) -> None:
        """Report what had been seen when the interrupt came."""
        for batch, found in self._pending:
            if self._findings.is_new(found) and found.fault.kind != "error":
                result = unconfirmed(self._subject, found, self._path(found))
                self._admit(batch, found, result, "neither shrunk nor confirmed; ")

    def summary(self) -> str:
        name = hidden_result(errored(self._scenario, ""), self._scenario.secrets).name
        return f"{name}: {wording.count(self.sequences, 'sequence')}, {self._reach()}"

    def _reach(self) -> str:
        screens = wording.count(len(self._screens), "distinct screen")
        return f"{wording.count(self._moves, 'move')}, {screens}"

    def _round(self) -> list[Batch]:
        return [batch for lane in self._lanes.values() for batch in lane.next_round(self._deadline)]

    def _search(self, batches: list[Batch]) -> None:
        harvests: dict[int, Harvest] = {}
        for number, harvest in self._answers(self._search_jobs(batches)):
            harvests[number] = harvest
            self._pending += [(batches[number], found) for found in harvest.suspicions]
            self.sequences += harvest.sequences
            self._moves += harvest.moves
            self._screens |= harvest.screens
            self._show_progress()
        # In the order of the batches, so that the outcome does not depend on which finished first.
        self._pending.sort(key=lambda each: (len(each[1].moves), each[0].seed, each[0].number))
        for number, harvest in sorted(harvests.items()):
            self._lanes[batches[number].seed].take_in(harvest)
        while self._pending and not self.stopped:
            self._examine(*self._pending[0])
            del self._pending[0]

    def _search_jobs(self, batches: list[Batch]) -> Iterator[Job]:
        for batch in batches:
            if self._budget.fail_fast and self._pending:
                return
            yield self._job("search.search", 3 * batch.sequences, self._subject, batch)

    def _examine(self, batch: Batch, found: Suspicion) -> None:
        lane = self._lanes[batch.seed]
        if not self._findings.is_new(found):
            lane.known.add(found.fault.signature)
            return
        if found.fault.kind == "error":
            self._admit(batch, found, findings.of_error(self._subject, found))
            return
        self._show_progress(f"; shrinking: {found.fault.kind}")
        arguments = (self._subject, found, self._path(found), self._budget.keep_steps)
        examined: Examined = self._pool.call(self._job("examination.examine", 1000, *arguments))
        self._subject = self._subject._replace(patience=examined.patience)
        if examined.result:
            self._admit(batch, examined.found, examined.result)
            return
        # The program was only slow, so the sequences that were cut short are made again, and what
        # they taught is forgotten.
        for earlier, other in [each for each in self._pending[1:] if each[1].fault.is_wait]:
            self._pending.remove((earlier, other))
            self._lanes[earlier.seed].start_over(self._runs)
        lane.start_over(self._runs)

    def _admit(self, batch: Batch, found: Suspicion, result: Result, remark: str = "") -> None:
        self._lanes[batch.seed].known.add(found.fault.signature)
        if self._findings.admit(found, result):
            origin = f"{remark}found with seed {batch.seed}: {self._command(batch.seed)}"
            result = findings.with_origin(result, self._subject, found, origin)
            self._report(with_expected_failure(result, self._scenario))

    def _command(self, seed: int) -> str:
        words = [Options().again(self._scenario, "explore"), f"--seed {seed}"]
        if self._budget.seconds and not self._budget.runs:
            words.append(f"--time {self._budget.seconds:g}s")
        words += [f"--runs {self._budget.runs}"] if self._budget.runs else []
        return " ".join(words + ["--allow-unconfined"] * self._budget.unconfined)

    def _untried(self) -> list[int]:
        choices = range(len(choices_of(self._subject.exploration)))
        lanes = self._lanes.values()
        return [choice for choice in choices if not any(lane.guide.tries[choice] for lane in lanes)]

    def _try_the_untried(self) -> None:
        patience = 0.0
        while patience < self._subject.patience and (untried := tuple(self._untried())):
            patience = self._subject.patience
            seed = self._budget.seeds[0]
            self._search([Batch(seed, -1, len(untried), Guide(), frozenset(), only=untried)])

    def _conclude(self, result: Result) -> None:
        exploration = self._subject.exploration
        if self.results:
            return
        if not self._subject.reads and len(self._screens) <= 1 and exploration.length:
            raise RunError("the program never waited for input, and no move changed its screen")
        choices = choices_of(exploration)
        never = [choices[choice].action for choice in self._untried()] if exploration.length else []
        warnings = tuple(
            Notice("this action was never offered", exploration.actions[action].steps[0].source)
            for action in never
            if action is not None
        )
        milliseconds = round((time.time() - self._began) * 1000)
        result = result._replace(duration_ms=milliseconds, warnings=result.warnings + warnings)
        self._report(with_expected_failure(result, self._scenario))

    def _report(self, result: Result) -> None:
        self.results.append(hidden_result(result, self._scenario.secrets))
        self._console.add(self.results[-1])

    def _show_progress(self, doing: str = "") -> None:
        if self._budget.seconds and not self._budget.runs:
            total = math.ceil(self._budget.seconds)
            progress = bar(min(total, int(time.time() - self._began)), total) + " s"
        else:
            total = int(self._runs) * len(self._lanes)
            progress = bar(min(total, self.sequences), total) + " sequences"
        self._console.progress(f"{progress}, {self._reach()}, {len(self.results)} found{doing}")

    def _path(self, found: Suspicion) -> str:
        return finding_file.path_of(self._scenario, found.fault, self._budget.out)

    def _job(self, function: str, runs: int, *arguments: Any) -> Job:
        """`runs` is the most runs of the program that the job may make."""
        assert self._scenario.exploration is not None
        moves = self._scenario.exploration.length * self._scenario.launch.timeout
        seconds = runs * (job_for(self._scenario, Options()).seconds + moves)
        return Job(f"{_PACKAGE}.{function}", arguments, seconds)

    def _answers(self, jobs: Iterator[Job]) -> Iterator[tuple[int, Any]]:
        for number, answer in self._pool.run(jobs):
            if isinstance(answer, Exception):
                raise answer
            yield number, answer
