"""What an in-process application is written against, and the checks on what it hands over."""

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from termverify.launch import Constraints
from termverify.transcript.config import locale_tag
from termverify.transcript.inputs import Input
from termverify.transcript.jsonlines import FormatError, check_ceilings
from termverify.transcript.observation import Cursor, Event, Frame, Json, Observation, Region

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_DECODER = json.JSONDecoder()


class View(NamedTuple):
    """What an application shows. It is copied at once, so it may hold live objects."""

    lines: Sequence[str] | str | None = None
    """The screen, from the top. None for an application that has none."""
    state: Json = None
    cursor: Cursor = Cursor(visible=False)
    regions: Sequence[Region] = ()
    focus: str | None = None
    """The id of one of the regions."""
    mode: str | None = None


class Application(Protocol):
    def handle(self, sent: Input, /) -> None:
        """React to a Text, Key, Resize, Advance or Stop."""

    def view(self) -> View:
        """Asked after the start, and after each input."""


class Ports:
    """All that an application should know of the world. Its factory is given one."""

    def __init__(
        self,
        constraints: Constraints,
        root: str,
        env: Mapping[str, str],
        emit: Callable[[str, Json], None],
        exit: Callable[[int], None],
    ) -> None:
        self._constraints, self._emit, self._exit = constraints, emit, exit
        self.seed = constraints.seed
        self.random = Random(constraints.seed)
        self.now_ms = constraints.clock_ms or 0
        """Milliseconds since 1970. It has already moved when an Advance is handled."""
        self.locale = locale_tag(constraints.locale)
        """`C`, or a BCP 47 tag."""
        self.timezone = constraints.timezone
        self.columns, self.rows = constraints.columns, constraints.rows
        self.root = Path(root)
        self.env = env
        """The scenario's `env` and `pass_env`."""

    def now(self) -> datetime:
        """Return the manual clock's time, in the run's zone."""
        instant = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=self.now_ms)
        return instant.astimezone(ZoneInfo(self.timezone))

    def may_connect(self, host: str, port: int) -> bool:
        return self._constraints.network == "allow" or (host, port) in self._constraints.allowed

    def emit(self, type: str, data: Json = None) -> None:
        """Add an event to the observation that follows."""
        self._emit(type, data)

    def exit(self, code: int = 0) -> None:
        """End the run once the current call has returned, and one last view has been taken."""
        self._exit(code)


class ContractError(Exception):
    """An application handed over something that it may not."""


def _copied(value: Json, what: str) -> Json:
    if value is None:
        return None
    try:
        text = _ENCODER.encode(value)
        copy = _DECODER.raw_decode(text)[0]
        # The two lists stand for the record around it.
        check_ceilings([[copy]], text.encode("utf-8", "surrogatepass"))
    except (TypeError, ValueError, RecursionError) as error:
        raise ContractError(f"{what} is not JSON: {error}") from None
    except FormatError as error:
        raise ContractError(f"{what} {error.message}") from None
    return copy


def event_of(kind: str, data: Json) -> Event:
    _require(_is_name(kind), "an event's type must be a string that is not empty")
    return Event(kind, _copied(data, f"the data of the event {kind}"))


def observation_of(view: View, events: tuple[Event, ...], columns: int, rows: int) -> Observation:
    if not isinstance(view, View):
        raise ContractError(f"view() must return a View, not {type(view).__name__}")
    lines, state, cursor, regions, focus, mode = view
    _require(
        isinstance(cursor, Cursor) and _at_least(0, *cursor[:2]) and type(cursor.visible) is bool,
        "the cursor must be a Cursor whose column and row count from 0",
    )
    _require(mode is None or isinstance(mode, str), "the mode must be a string or None")
    regions = tuple(regions)
    if regions or focus is not None:
        _check_regions(regions, focus)
    frame = None
    if lines is not None:
        text = lines.removesuffix("\n") if isinstance(lines, str) else "\n".join(lines)
        shown = [line.rstrip(" ") for line in text.split("\n")]
        # Lines past the last row are kept: dropping them would let `absent` pass.
        frame = Frame((*shown, *[""] * (rows - len(shown))), columns, max(rows, len(shown)))
    return Observation(
        frame,
        cursor,
        "answered",
        state=_copied(state, "the state"),
        events=events,
        regions=regions,
        focus=focus,
        mode=mode,
    )


def _check_regions(regions: tuple[Region, ...], focus: str | None) -> None:
    for region in regions:
        _require(
            isinstance(region, Region)
            and all(map(_is_name, region[:2]))
            and _at_least(0, region.column, region.row)
            and _at_least(1, region.columns, region.rows),
            "a region must be a Region with an id, a role, a place from 0 and a size from 1",
        )
    ids = {region.id for region in regions}
    _require(len(ids) == len(regions), "regions must have distinct ids")
    _require(focus is None or focus in ids, "the focus must be the id of a region, or None")


def _is_name(value: object) -> bool:
    return isinstance(value, str) and value != ""


def _at_least(least: int, first: object, second: object) -> bool:
    return type(first) is int and type(second) is int and min(first, second) >= least


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise ContractError(rule)
