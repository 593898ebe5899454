"""Inputs and observations as payloads, and back. What is None or a default stays out."""

import string

from termverify.transcript import inputs
from termverify.transcript.inputs import MODIFIERS, NAMED_KEYS, Input
from termverify.transcript.jsonlines import FormatError, revived
from termverify.transcript.model import Aborted, Diagnostic
from termverify.transcript.observation import (
    Cursor,
    Event,
    Excerpt,
    Exit,
    FileState,
    Frame,
    Json,
    Observation,
    Region,
    Span,
    Style,
    TerminalState,
)

Payload = dict[str, Json]
_BOUNDS = ("column", "row", "columns", "rows")
_CHORD_BASES = {*string.ascii_lowercase, *string.digits, *string.punctuation, "Space"}


def present(members: Payload) -> Payload:
    return {name: value for name, value in members.items() if value is not None}


def members_of(value: Json) -> Payload:
    """Return the fields of a named tuple that are not at their defaults."""
    defaults = value._field_defaults
    return {
        name: item
        for name, item in value._asdict().items()
        if name not in defaults or item != defaults[name]
    }


def _built(kind: Json, members: Payload) -> Json:
    return kind(**{name: members[name] for name in kind._fields if name in members})


def input_payload(sent: Input) -> tuple[str, Payload]:
    """Return the kind of an input's record, and its payload but for `at_ms`."""
    match sent:
        case inputs.Paste(text):
            return "input.text", {"text": text, "x-paste": True}
        case inputs.Clipboard(text):
            return "input.clipboard_set", {"text": text}
        case inputs.Advance(delta_ms):
            return "input.clock_advanced", {"delta_ms": delta_ms}
        case inputs.Signal(name):
            return "input.signal", {"signal": name}
    return f"input.{sent.kind}", members_of(sent)


def to_input(kind: str, payload: Payload) -> Input:
    match kind.removeprefix("input."):
        case "text":
            return (inputs.Paste if payload.get("x-paste") is True else inputs.Text)(
                payload["text"]
            )
        case "clipboard_set":
            return inputs.Clipboard(payload["text"])
        case "key":
            return inputs.Key(tuple(payload["keys"]))
        case "resize":
            return inputs.Resize(payload["columns"], payload["rows"])
        case "mouse":
            mouse: inputs.Mouse = _built(inputs.Mouse, payload)
            return mouse
        case "clock_advanced":
            return inputs.Advance(payload["delta_ms"])
        case "signal":
            return inputs.Signal(payload["signal"])
    return inputs.Stop()


def check_chord(keys: list[str]) -> None:
    *modifiers, base = keys
    if modifiers != [modifier for modifier in MODIFIERS if modifier in modifiers]:
        raise FormatError(f"must have its modifiers in the order {', '.join(MODIFIERS)}", "keys")
    if base not in NAMED_KEYS and not (base in _CHORD_BASES and set(modifiers) - {"Shift"}):
        raise FormatError("is no chord", "keys", hint="a plain character is input.text")


def observation_payload(seen: Observation) -> Payload:
    """Return an observation's payload but for `at_ms`."""
    regions = [
        {
            "id": region.id,
            "role": region.role,
            "bounds": dict(zip(_BOUNDS, region[2:], strict=True)),
        }
        for region in seen.regions
    ]
    cursor = seen.cursor._asdict()
    exited = seen.exit and {"state": "exited", "exit": seen.exit._asdict()}
    files = {path: _file_payload(file) for path, file in (seen.files or {}).items()}
    return {
        "state": seen.state,
        "events": [event._asdict() for event in seen.events],
        "ui": {"regions": regions, "focus": seen.focus, "cursor": cursor, "mode": seen.mode},
        "process": exited or {"state": "running"},
    } | present(
        {
            "frame": seen.frame and _frame_payload(seen.frame),
            "x-ended": seen.ended,
            "x-title": seen.title or None,
            "x-output": seen.output and members_of(seen.output),
            "x-files": None if seen.files is None else files,
            "x-terminal": seen.terminal and members_of(seen.terminal),
            "x-stalled": seen.stalled or None,
        }
    )


def _file_payload(file: FileState) -> Payload:
    return present({"exists": file.exists, "content": file.content and members_of(file.content)})


def _frame_payload(frame: Frame) -> Payload:
    spans = frame.spans and [
        [[start, end, members_of(style)] for start, end, style in row] for row in frame.spans
    ]
    size = {"lines": list(frame.lines), "columns": frame.columns, "rows": frame.rows}
    return size | present({"x-wraps": list(map(list, frame.wraps)) or None, "x-spans": spans})


def to_observation(payload: Payload) -> Observation:
    """Read the members of the format itself, from a record or from a control message."""
    ui, frame = payload["ui"], payload.get("frame")
    exit = payload.get("process", {}).get("exit")
    return Observation(
        frame=frame and Frame(tuple(frame["lines"]), frame["columns"], frame["rows"]),
        cursor=_built(Cursor, ui["cursor"]),
        exit=exit and to_exit(exit),
        state=revived(payload["state"]),
        events=tuple(Event(event["type"], revived(event["data"])) for event in payload["events"]),
        regions=tuple(
            _built(Region, region | region.get("bounds", {})) for region in ui["regions"]
        ),
        focus=ui.get("focus"),
        mode=ui.get("mode"),
    )


def to_stored_observation(payload: Payload) -> Observation:
    """Read our extensions too."""
    seen = to_observation(payload)
    files, terminal = payload.get("x-files"), payload.get("x-terminal")
    return seen._replace(
        frame=seen.frame and _stored_frame(seen.frame, payload["frame"]),
        ended=payload.get("x-ended"),
        title=payload.get("x-title", ""),
        output=_excerpt(payload.get("x-output")),
        files=files
        and {
            path: FileState(file["exists"], _excerpt(file.get("content")))
            for path, file in files.items()
        },
        terminal=None if terminal is None else _built(TerminalState, terminal),
        stalled=payload.get("x-stalled", False),
    )


def _excerpt(members: Payload | None) -> Excerpt | None:
    return _built(Excerpt, members) if members else None


def _stored_frame(frame: Frame, payload: Payload) -> Frame:
    frame = frame._replace(wraps=tuple(map(tuple, payload.get("x-wraps", ()))))
    if "x-spans" not in payload:
        return frame
    if len(payload["x-spans"]) != frame.rows:
        raise FormatError("must have one entry for each row", "frame", "x-spans")
    return frame._replace(
        spans=tuple(
            tuple(Span(start, end, _built(Style, style)) for start, end, style in row)
            for row in payload["x-spans"]
        )
    )


def check_observation(payload: Payload) -> None:
    """Apply the rules that the schema cannot state."""
    ui, frame = payload["ui"], payload.get("frame")
    names = {region["id"] for region in ui["regions"]}
    if len(names) < len(ui["regions"]):
        raise FormatError("must have distinct ids", "ui", "regions")
    if ui.get("focus") not in {None, *names}:
        raise FormatError("must be the id of a region, or null", "ui", "focus")
    if frame and len(frame["lines"]) != frame["rows"]:
        raise FormatError(f"must have one line for each of {frame['rows']} rows", "frame", "lines")


def to_exit(members: Payload) -> Exit:
    return Exit(members["kind"], members["value"])


def to_diagnostic(members: Payload) -> Diagnostic:
    return Diagnostic(members["code"], members["message"], revived(members.get("details")))


def to_failure(payload: Payload) -> Aborted:
    return Aborted(*to_diagnostic(payload["error"]))
