"""Copies what an application hands over, and holds it to what a transcript can store."""

import json

from termverify.adapters.direct.application import View
from termverify.transcript.jsonlines import FormatError, check_ceilings
from termverify.transcript.observation import Cursor, Event, Frame, Json, Observation, Region

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_DECODER = json.JSONDecoder()


class ContractError(Exception):
    """An application handed over something that it may not."""


def copied(value: Json, what: str) -> Json:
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
    return Event(kind, copied(data, f"the data of the event {kind}"))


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
        state=copied(state, "the state"),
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
