"""An `expect` turned into checks: one function for each target."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from termverify.checks.capture import CaptureCheck
from termverify.checks.check import Check
from termverify.checks.cursor import CursorCheck
from termverify.checks.process import ExitCheck, ExitChoiceCheck, ResponsiveCheck, TerminalCheck
from termverify.checks.snapshot import SnapshotCheck
from termverify.checks.structured import EventsCheck, StateCheck, UiCheck
from termverify.checks.styles import StyleCheck
from termverify.checks.text import ExistsCheck, Target, TextCheck
from termverify.errors import mention, suggestion
from termverify.launch import AdapterName, Launch
from termverify.scenario import values
from termverify.scenario.model import Expected
from termverify.scenario.nodes import File, Node, Place, node_of
from termverify.scenario.validation import definition, validate
from termverify.screen.palette import COLOR_NAMES
from termverify.transcript.observation import Color, Json

_Found = Iterator[tuple[Check, Node]]
_READERS = {"absent": values.unwanted_text, "equals": values.text, "matches": values.pattern}
TERMINAL: tuple[AdapterName, ...] = ("terminal",)
COOPERATING: tuple[AdapterName, ...] = ("jsonl", "direct")
ANY_ADAPTER = TERMINAL + COOPERATING


class CheckReader(NamedTuple):
    launch: Launch
    regions: dict[str, Node]
    within: Any = None

    @property
    def adapter(self) -> AdapterName:
        return self.launch.adapter

    def narrowed(self, within: Node | None) -> "CheckReader":
        if within:
            raise within.refusal("regions cannot be checked yet")
        return self

    def check_regions(self) -> None:
        pass

    def early_text(self, node: Node) -> str:
        return values.early(node, self.launch.folder)

    def expectation(self, node: Node) -> tuple[Expected, ...]:
        return checks_of(node, self.adapter)

    def snapshot(self, node: Node) -> tuple[Expected, ...]:
        members = node.as_mapping("name")
        if members.get("styles") and self.adapter != "terminal":
            raise node.refusal(f"the {self.adapter} adapter has no styles")
        values.sought_text(members.value["name"])
        name = self.early_text(members.value["name"])
        return (Expected(SnapshotCheck(name, members.get("styles", False)), node.source()),)

    def captures(self, node: Node) -> tuple[Expected, ...]:
        for member in node.value.values():
            if isinstance(member.value, dict):
                raise member.refusal("`from` cannot be captured yet")
        return tuple(
            Expected(CaptureCheck(name, values.pattern(member)), member.source())
            for name, member in node.value.items()
        )


def checks_of(node: Node, adapter: AdapterName) -> tuple[Expected, ...]:
    targets = node.value if isinstance(node.value, dict) else {"screen": node}
    found: list[Expected] = []
    for name, member in targets.items():
        if name not in _TARGETS:
            raise member.key().refusal(f"`{name}` cannot be checked yet")
        read, adapters = _TARGETS[name]
        require_adapter(name, member, adapter, adapters)
        found += [Expected(check, place.source()) for check, place in read(member)]
    return tuple(found)


def require_adapter(name: str, node: Node, adapter: str, able: tuple[AdapterName, ...]) -> None:
    if adapter not in able:
        hint = f"it needs `adapter: {' or '.join(able)}`"
        raise node.key().refusal(f"the {adapter} adapter has no `{name}`", hint)


def _text(target: Target, node: Node, row: int = 0, path: str | None = None) -> _Found:
    matchers: dict[Any, Node] = node.value if isinstance(node.value, dict) else {"contains": node}
    for matcher, member in matchers.items():
        if matcher not in (*_READERS, "contains", "exists"):
            raise member.key().refusal(f"`{matcher}` cannot be checked yet")
        for item in member.items():
            if matcher == "exists" and path is not None:
                yield ExistsCheck(path, item.value), item
            else:
                wanted = _READERS.get(matcher, values.sought_text)(item)
                yield TextCheck(target, matcher, wanted, row, path), item


def _rows(node: Node) -> _Found:
    for number, member in node.value.items():
        yield from _text("row", member, row=int(number))


def _files(node: Node) -> _Found:
    for path, member in node.value.items():
        yield from _text("file", member, path=values.run_path(path, member))


def _cursor(node: Node) -> _Found:
    yield CursorCheck(**node.data()), node


def _styles(node: Node) -> _Found:
    for item in node.items():
        style = {
            name: _color(member) if name in ("fg", "bg") else member.value
            for name, member in item.value.items()
            if name != "text"
        }
        if not style:
            raise item.refusal("this names no style", "add fg, bg, bold or another attribute")
        text = item.value["text"]
        # Blanks can have a background to check.
        yield StyleCheck(text.value or values.sought_text(text), style), item


def _color(node: Node) -> Color:
    name = re.sub("^bright[-_ ]?", "bright_", values.text(node).lower())
    name = "bright_black" if name in ("gray", "grey") else name
    if name in COLOR_NAMES or name == "default":
        return COLOR_NAMES.get(name)
    if re.fullmatch("#[0-9a-f]{6}", name):
        return name
    if re.fullmatch("[0-9]{1,3}", name) and int(name) < 256:
        return int(name)
    hint = suggestion(name, [*COLOR_NAMES, "default"], 'give a name, 0 to 255, or "#rrggbb"')
    raise node.refusal(f"unknown colour {mention(node.value)}", hint)


def _exit(node: Node) -> _Found:
    if isinstance(node.value, dict):
        yield ExitCheck("signal", values.signal_name(node.value["signal"])), node
    elif isinstance(node.value, list):
        codes = [code for code in node.data() if code != "running"]
        yield ExitChoiceCheck(codes, may_run="running" in node.data()), node
    else:
        yield (
            ExitCheck("running") if node.value == "running" else ExitCheck("code", node.value),
            node,
        )


def _members(make: Callable[[Any, Any], Check]) -> Callable[[Node], _Found]:
    return lambda node: ((make(name, item.data()), item) for name, item in node.value.items())


def _responsive(node: Node) -> _Found:
    yield ResponsiveCheck(), node


def _events(node: Node) -> _Found:
    yield EventsCheck(node.data()), node


_TARGETS: dict[str, tuple[Callable[[Node], _Found], tuple[AdapterName, ...]]] = {
    "screen": (lambda node: _text("screen", node), ANY_ADAPTER),
    "rows": (_rows, ANY_ADAPTER),
    "output": (lambda node: _text("output", node), TERMINAL),
    "title": (lambda node: _text("title", node), TERMINAL),
    "files": (_files, ANY_ADAPTER),
    "cursor": (_cursor, ANY_ADAPTER),
    "styles": (_styles, TERMINAL),
    "exit": (_exit, ANY_ADAPTER),
    "responsive": (_responsive, ANY_ADAPTER),
    "terminal": (_members(TerminalCheck), TERMINAL),
    "state": (_members(StateCheck), COOPERATING),
    "events": (_events, COOPERATING),
    "ui": (_members(UiCheck), COOPERATING),
}


def checks_in(data: Json, launch: Launch) -> list[Check]:
    """Read an expectation that comes from no file. Raises InvalidFileError."""
    node = validate(node_of(data, Place(File("", []), 0, 0, 1)), definition("expectation"), None)
    return [expected.check for expected in CheckReader(launch, {}).expectation(node)]
