"""`diff`: a scenario's steps taken with its own program and with another. This runs in a worker."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from termverify.errors import RunError
from termverify.launch import Command, Launch
from termverify.plan import compile_steps, in_colour
from termverify.replay.comparing import as_records, compare_runs
from termverify.replay.replay import comparable
from termverify.runner import execution, snapshots
from termverify.runner.options import Against, JobResult, Options, shown_name
from termverify.scenario.commands import shell_words
from termverify.scenario.model import Scenario
from termverify.scenario.variables import bind, map_text, unbind, with_late
from termverify.session import Session, run_plan
from termverify.transcript.inputs import Run, Start, command_line
from termverify.transcript.model import Exchange, Transcript
from termverify.transcript.observation import Observation
from termverify.verdict.compare import Difference
from termverify.verdict.compare_wording import describe_comparison
from termverify.verdict.judge import judge
from termverify.verdict.results import Failure, Notice, ProgramView, Result, Screenshot

Words = tuple[str, ...]
_OURS, _THEIRS = "the scenario's program", "the other"
_INTERPRETER = r"(python|pypy|node|ruby|perl|php|lua|java|bash|dash|sh|zsh)[0-9.]*(\.exe)?"
_BEFORE_A_COMMAND = (
    r"(?:^|[;|&(`{!]|\b(?:if|elif|then|else|while|until|do|exec|time)\s)\s*(?:\w+=\S*\s+)*"
)


class _Taken(NamedTuple):
    """One of the two runs."""

    result: Result
    live: Transcript
    stored: Transcript


def execute(scenario: Scenario, options: Options, scratch: str) -> JobResult:
    return execution.execute(scenario, options, scratch, _diff)


def _diff(scenario: Scenario, options: Options, scratch: str) -> JobResult:
    against = options.against
    assert against is not None
    other, warnings = _with_other_program(scenario, against)
    ours = _take_steps(scenario, options, scratch)
    # If the first program fails the scenario, the inputs after that would never be compared.
    if ours.result.status != "passed":
        return JobResult(ours.result)
    theirs = _take_steps(other, options, scratch)
    stored = _with_commands_of(ours.stored, theirs.stored)
    comparison = compare_runs(as_records(ours.stored), as_records(stored), scenario, against.scope)
    if not comparison.equal:
        headline, _, detail = describe_comparison(comparison, (_OURS, _THEIRS)).partition("\n")
        failure = Failure(headline, scenario.launch_source, detail=detail)
        return JobResult(_side_by_side(ours, theirs, failure, comparison.differences[0]))
    if theirs.result.status != "passed":
        warnings += (Notice("it was the other program that failed this check"),)
    notes = tuple(f"{shown_name(scenario)}: {caveat}" for caveat in comparison.caveats)
    return JobResult(theirs.result._replace(warnings=warnings), notes=notes)


def _take_steps(scenario: Scenario, options: Options, scratch: str) -> _Taken:
    with Session(scenario.launch, scenario.name, scratch) as session:
        # The other program stands in for the snapshots, which are neither read nor written.
        redactor = session.redactor(scenario.secrets)
        steps = snapshots.with_stored(scenario, redactor, updating=False, skip_snapshots=True)
        plan = in_colour(compile_steps(steps, scenario.launch.timeout))
        transcript = run_plan(plan, session, settle=True)
        context = session.context(options.keep_steps)
        result = judge(scenario, plan, transcript, context)._replace(warnings=())
        return _Taken(result, transcript, comparable(transcript, session, scenario))


def _with_commands_of(ours: Transcript, theirs: Transcript) -> Transcript:
    """That the commands name another program is the point, and no difference in the inputs."""

    def renamed(seen: Observation | None, like: Observation | None) -> Observation | None:
        if seen and seen.command and like and like.command:
            return seen._replace(command=seen.command._replace(text=like.command.text))
        return seen

    exchanges = list(theirs.exchanges)
    for number, (own, other) in enumerate(zip(ours.exchanges, theirs.exchanges, strict=False)):
        is_command = isinstance(own.input, Run | Start) and type(own.input) is type(other.input)
        exchanges[number] = other._replace(
            input=own.input if is_command else other.input,
            observation=renamed(other.observation, own.observation),
            later=renamed(other.later, own.observation),
        )
    return theirs._replace(exchanges=tuple(exchanges))


def _side_by_side(ours: _Taken, theirs: _Taken, failure: Failure, first: Difference) -> Result:
    """Return our result as a failure, with both screens up to the first difference."""

    def screen(run: _Taken, number: int) -> Screenshot | None:
        (exchange,) = run.live.exchanges[number : number + 1] or (Exchange(None, None),)
        flashed = number == first.epoch and first.stage == "flash"
        seen = exchange.observation if flashed else exchange.later or exchange.observation
        return Screenshot(seen.frame, seen.cursor) if seen and seen.frame else None

    def both(number: int) -> dict[str, Any]:
        other = ProgramView(_THEIRS, "compared", screen=screen(theirs, number))
        shown = {"screen": screen(ours, number), "program": _OURS, "programs": (other,)}
        return shown if other.screen else {}

    steps = tuple(
        step._replace(held=number < first.epoch, **both(number))
        for number, step in enumerate(ours.result.steps[: first.epoch + 1])
    )
    failures = (failure._replace(**both(first.epoch)),)
    return ours.result._replace(status="failed", failures=failures, steps=steps)


def command_words(written: str) -> Words:
    """Split a command from the command line. Raises ValueError for an open quote."""
    return tuple(shell_words(with_late(written, ("here", "root", "home"))))


def _with_other_program(
    scenario: Scenario, against: Against
) -> tuple[Scenario, tuple[Notice, ...]]:
    """Raises RunError unless it is clear what the other program stands in for."""
    launch = scenario.launch
    if launch.adapter == "direct":
        return scenario._replace(launch=launch._replace(app=against.written)), ()
    other = _located(against.words, launch)
    if not against.replaced and not any(_step_commands(scenario)):
        return scenario._replace(launch=launch._replace(command=other, shell=None)), ()
    own = bind(command_words(against.replaced), {"here": launch.folder}) or _program_of(
        scenario, other
    )

    def swapped(command: Command) -> Command:
        return _swapped(bind(command, {"here": launch.folder}), own, other)

    commands = [bind(each, {"here": launch.folder}) for each in _commands(scenario)]
    kept = [each for each in commands if _swapped(each, own, ()) == each]
    if kept == commands:
        raise RunError(f"no command of this scenario starts with {shlex.join(unbind(own))}")
    # Behind `env`, `xargs` or `sh -c`, both runs would use the same program.
    name = os.path.basename(unbind(own[-1]))
    warnings = tuple(
        Notice(f"{name} was not replaced in: {line}", scenario.launch_source)
        for line in (command_line(unbind(each)) for each in kept)
        if re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w./-])", line)
    )
    main = swapped(launch.program or Command())
    services = tuple(each._replace(command=swapped(each.command)) for each in launch.services)
    steps = tuple(
        step._replace(
            late=True,
            inputs=tuple(
                sent._replace(command=swapped(sent.command))
                if isinstance(sent, Run | Start)
                else sent
                for sent in step.inputs
            ),
        )
        for step in scenario.steps
    )
    launch = launch._replace(command=main.words, shell=main.shell, services=services)
    return scenario._replace(launch=launch, steps=steps), warnings


def _located(words: Words, launch: Launch) -> Words:
    """Words that name files in the working folder become absolute, as a run starts elsewhere."""
    program, *arguments = bind(words, {"here": launch.folder})
    own = {path for path, _ in launch.files}
    return (
        os.path.abspath(program) if "/" in program and os.path.exists(program) else program,
        *(
            os.path.abspath(word) if os.path.isfile(word) and word not in own else word
            for word in arguments
        ),
    )


def _step_commands(scenario: Scenario) -> Iterator[Command]:
    for step in scenario.steps:
        yield from (sent.command for sent in step.inputs if isinstance(sent, Run | Start))


def _commands(scenario: Scenario) -> Iterator[Command]:
    launch = scenario.launch
    yield from filter(None, [launch.program, *(service.command for service in launch.services)])
    yield from _step_commands(scenario)


def _program_of(scenario: Scenario, other: Words) -> Words:
    """Return the words that name the program under test: the only one, or the other's namesake."""
    launch = scenario.launch
    commands = bind(
        [*filter(None, [launch.program]), *_step_commands(scenario)], {"here": launch.folder}
    )
    programs = list(dict.fromkeys(_program(each.words) for each in commands if each.words))
    name = os.path.basename(_program(other)[-1])
    namesakes = [each for each in programs if os.path.basename(each[-1]) == name]
    # Beside the tools of the system, a program in the scenario's own project is the one meant.
    with_folder = [each for each in programs if os.path.dirname(each[-1])]
    for candidates in (programs, namesakes, with_folder):
        if len(candidates) == 1:
            return candidates[0]
    listed = ", ".join(shlex.join(unbind(each)) for each in programs) or "only shell lines"
    raise RunError(f"this scenario runs {listed}; name the program to replace with --replace")


def _program(words: Words) -> Words:
    """An interpreter and its script count as one program: `python3 -u notes.py`."""
    if re.fullmatch(_INTERPRETER, os.path.basename(words[0])) and "-c" not in words[1:2]:
        script = (count for count, word in enumerate(words[1:], 2) if not word.startswith("-"))
        return words[: next(script, 1)]
    return words[:1]


def _swapped(command: Command, own: Words, other: Words) -> Command:
    if command.shell is None:
        given = command.words[: len(own)]
        # The loader has made a program with a folder absolute.
        same = len(given) == len(own) and all(
            word == wanted or word.endswith("/" + wanted.removeprefix("./"))
            for word, wanted in zip(given, own, strict=True)
        )
        return command._replace(words=other + command.words[len(own) :]) if same else command
    words = r"\s+".join(f"""["']?{re.escape(word)}["']?""" for word in own)
    at_a_command = rf"({_BEFORE_A_COMMAND}){words}(?![^\s;|&)`<>])"
    line = map_text(
        command.shell,
        lambda text: re.sub(
            at_a_command, lambda it: it[1] + shlex.join(other), text, flags=re.MULTILINE
        ),
    )
    return command._replace(shell=line)
