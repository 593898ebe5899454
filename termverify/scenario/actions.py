"""What each action of a step sends and waits for: one function for each."""

from collections.abc import Callable
from typing import NamedTuple

from termverify.checks.capture import CaptureCheck
from termverify.checks.snapshot import SnapshotCheck
from termverify.checks.text import TextCheck
from termverify.launch import AdapterName, Launch
from termverify.scenario import values
from termverify.scenario.expectations import ANY_ADAPTER, TERMINAL, checks_of
from termverify.scenario.keys import parse_key
from termverify.scenario.model import Expected, Pointing
from termverify.scenario.nodes import Node
from termverify.transcript import inputs
from termverify.transcript.inputs import Input


class Effect(NamedTuple):
    """The checks are waited for first."""

    inputs: tuple[Input | Pointing, ...] = ()
    checks: tuple[Expected, ...] = ()


def _type(node: Node, launch: Launch) -> Effect:
    return Effect((inputs.Text(values.text(node)),))


def _submit(node: Node, launch: Launch) -> Effect:
    text = values.text(node)
    return Effect((inputs.Text(text), inputs.ENTER) if text else (inputs.ENTER,))


def _press(node: Node, launch: Launch) -> Effect:
    for item in node.items():
        values.text(item)
    return Effect(tuple(map(parse_key, node.items())))


def _paste(node: Node, launch: Launch) -> Effect:
    return Effect((inputs.Paste(values.text(node)),))


def _resize(node: Node, launch: Launch) -> Effect:
    return Effect((inputs.Resize(*values.size(node)),))


def _click(node: Node, launch: Launch) -> Effect:
    members = node if isinstance(node.value, dict) else node._replace(value={"text": node})
    if set(members.value) - {"button"} not in ({"text"}, {"row", "column"}):
        raise node.refusal("a click needs either text, or a row and a column")
    press = Pointing("press", button="left")._replace(**members.data())
    checks: tuple[Expected, ...] = ()
    if text := members.value.get("text"):
        checks = (
            Expected(TextCheck("screen", "contains", values.sought_text(text)), text.source()),
        )
    return Effect((press, press._replace(action="release")), checks)


def _scroll(node: Node, launch: Launch) -> Effect:
    if not node.get("lines"):
        raise node.value["lines"].refusal("this scrolls by nothing", "a negative number is up")
    cell = {"row": node.get("row", 1), "column": node.get("column", 1)}
    return Effect((Pointing("scroll", **cell, delta=node.get("lines")),))


def _signal(node: Node, launch: Launch) -> Effect:
    return Effect((inputs.Signal(values.signal_name(node)),))


def _advance(node: Node, launch: Launch) -> Effect:
    if launch.adapter == "terminal" and launch.constraints.clock_ms is None:
        hint = "set one, as in `constraints: {clock: 2030-01-01T12:00:00Z}`"
        raise node.key().refusal("a program on a terminal has no clock to advance", hint)
    milliseconds = round((values.seconds(node.value) or 0) * 1000)
    if not 1 <= milliseconds <= 1000 * 365 * 86_400_000:
        raise node.refusal("the clock advances by at least 1ms, and at most 1,000 years")
    return Effect((inputs.Advance(milliseconds),))


def _stop(node: Node, launch: Launch) -> Effect:
    return Effect((inputs.Stop(),))


def _expect(node: Node, launch: Launch) -> Effect:
    return Effect(checks=checks_of(node, launch.adapter))


def _snapshot(node: Node, launch: Launch) -> Effect:
    members = node if isinstance(node.value, dict) else node._replace(value={"name": node})
    if members.get("styles") and launch.adapter != "terminal":
        raise node.refusal(f"the {launch.adapter} adapter has no styles")
    values.sought_text(members.value["name"])
    name = values.early(members.value["name"], launch.folder)
    return Effect(
        checks=(Expected(SnapshotCheck(name, members.get("styles", False)), node.source()),)
    )


def _capture(node: Node, launch: Launch) -> Effect:
    return Effect(
        checks=tuple(
            Expected(CaptureCheck(name, values.pattern(member)), member.source())
            for name, member in node.value.items()
        )
    )


ACTIONS: dict[str, tuple[Callable[[Node, Launch], Effect], tuple[AdapterName, ...]]] = {
    "type": (_type, ANY_ADAPTER),
    "submit": (_submit, ANY_ADAPTER),
    "press": (_press, ANY_ADAPTER),
    "paste": (_paste, ANY_ADAPTER),
    "resize": (_resize, ANY_ADAPTER),
    "click": (_click, TERMINAL),
    "scroll": (_scroll, TERMINAL),
    "signal": (_signal, TERMINAL),
    "advance": (_advance, ANY_ADAPTER),
    "stop": (_stop, ANY_ADAPTER),
    "expect": (_expect, ANY_ADAPTER),
    "snapshot": (_snapshot, ANY_ADAPTER),
    "capture": (_capture, ANY_ADAPTER),
}
