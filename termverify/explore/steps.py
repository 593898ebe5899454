"""The steps of a scenario as an exploration takes them, and as a finding spells them."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from termverify.checks.process import ExitCheck
from termverify.checks.text import TextCheck
from termverify.explore.faults import Entry
from termverify.scenario.model import Action, Expected, Step
from termverify.scenario.variables import unbind
from termverify.scenario.writing import append_step
from termverify.transcript import inputs
from termverify.transcript.observation import Json

SETTLE = {"expect": {"exit": "running"}}
# The steps that cannot be spelt from their inputs alone.
_KEPT = frozenset(("expect", "capture", "snapshot", "click", "scroll"))
_LEAST_TIMES = 5


def without_snapshot(step: Step) -> Step:
    """A finding lies apart from the stored snapshots, so it only waits as a snapshot would."""
    if step.action != "snapshot":
        return step
    return step._replace(checks=(Expected(ExitCheck("running"), step.source),))


def written_without_snapshot(data: dict[str, Json]) -> dict[str, Json]:
    return SETTLE if "snapshot" in data else data


def paired(action: Action) -> Iterator[tuple[Step, dict[str, Json] | None]]:
    """Yield an action's steps, each with its data unless its inputs say all."""
    kept = (
        {name: value for name, value in written_without_snapshot(data).items() if name != "times"}
        for data in action.written
        if data.keys() & _KEPT
        for _ in range(data.get("times", 1))
    )
    for step in action.steps:
        if step.action == "click" and step.checks:
            sought = step.checks[0].check
            assert isinstance(sought, TextCheck)
            yield step, {"expect": unbind(sought.text)}
        else:
            yield without_snapshot(step), next(kept) if step.action in _KEPT else None


def spelt(trail: Sequence[Entry], settling: bool = False) -> list[dict[str, Json]]:
    """With `settling`, each input waits until the reaction to the one before it is over."""
    steps: list[dict[str, Json]] = []
    for data, run in groupby(map(_step, trail)):
        times = len(list(run))
        if settling:
            steps += [SETTLE, data] * times if "expect" not in data else [data]
        elif times >= _LEAST_TIMES:
            steps.append(data | {"times": times})
        else:
            for _ in range(times):
                append_step(steps, data)
    return steps


def in_words(trail: Sequence[Entry]) -> str:
    return "; ".join(map(inputs.describe_step, spelt(trail))) or "none"


def _step(entry: Entry) -> dict[str, Json]:
    if isinstance(entry, dict):
        return entry
    if isinstance(entry, inputs.Text) and len(entry.text) == 1 and " " <= entry.text <= "~":
        return {"press": inputs.key_name(entry)}
    return unbind(inputs.as_step(entry))
