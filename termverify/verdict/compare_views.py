"""What each policy sees of a transcript, once masks and a normalizer have done their work."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from termverify.checks.patterns import mask_text
from termverify.errors import UsageError
from termverify.transcript.decoding import Records, observation_of
from termverify.transcript.inputs import NOTHING, Input, Paste, Text, describe
from termverify.transcript.jsonlines import storable
from termverify.transcript.observation import Frame, Json, Observation
from termverify.transcript.payloads import Payload, observation_payload, to_exit, to_input
from termverify.transcript.rewriting import Rewriter
from termverify.verdict.results import Policy

POLICIES: tuple[Policy, ...] = ("exact", "screen", "state")
Normalizer = Callable[[Observation], Observation]
# The members, outside observations, whose text a program or a user chose.
_FREE_TEXT = ("text", "message", "details", "error", "x-until")


class Screen(NamedTuple):
    """Lines that are compared, and shown, as a whole."""

    lines: tuple[str, ...]


class Epoch(NamedTuple):
    input: Input | None
    view: Payload
    has_substance: bool
    end: str = ""
    """How the run ended, in words. Only the last epoch has it."""

    @property
    def words(self) -> str:
        return describe(self.input) if self.input else ""

    @property
    def is_sent(self) -> bool:
        return self.input not in (None, NOTHING)


def epochs(
    records: Records, policy: Policy, masks: Sequence[str], normalizer: Normalizer | None
) -> list[Epoch]:
    groups: list[list[Json]] = [[]]
    for record in records:
        if record["kind"].startswith("input."):
            groups.append([])
        groups[-1].append(record)
    lens = _Lens(records, masks, normalizer)
    listed = [lens.epoch(group, policy) for group in groups]
    if policy != "exact":
        listed[-1] = listed[-1]._replace(end=_ending(records[-1]["kind"], records[-1]["payload"]))
    return listed


def _ending(kind: str, payload: Payload) -> str:
    if kind == "run.failed":
        return f"failed with {payload['error']['code']}"
    if kind == "run.unsupported":
        return f"unsupported {payload['constraint']}"
    # How a program was ended by force depends on the platform, and says nothing about it.
    return "still running" if payload.get("x-forced") is True else str(to_exit(payload["exit"]))


class _Lens:
    def __init__(
        self, records: Records, masks: Sequence[str], normalizer: Normalizer | None
    ) -> None:
        self._records, self._normalizer = records, normalizer
        self._is_clear = not masks and not normalizer
        self._mask = mask = partial(mask_text, masks=masks)
        self._masking = Rewriter(
            mask,
            partial(_masked_frame, mask=mask),
            lambda value: mask(value) if isinstance(value, str) else value,
        )

    def epoch(self, group: Sequence[Json], policy: Policy) -> Epoch:
        first = group[0]
        sent = None if first["seq"] == 0 else to_input(first["kind"], first["payload"])
        if isinstance(sent, Text | Paste):
            sent = sent._replace(text=self._mask(sent.text))
        if policy == "exact":
            return Epoch(sent, self._everything(group), has_substance=True)
        for record in group:
            if record["kind"] == "observation":
                seen = self._tidied(observation_of(self._records, record))
                if policy == "screen":
                    return Epoch(sent, _screen_view(seen), seen.frame is not None)
                return Epoch(sent, _state_view(seen), _has_state(seen))
        return Epoch(sent, {}, has_substance=False)

    def _everything(self, group: Sequence[Json]) -> Payload:
        by_kind: dict[str, list[Payload]] = {}
        for record in group:
            payload = dict(record["payload"] if self._is_clear else self._tidied_payload(record))
            if "frame" in payload:
                lines = Screen(tuple(payload["frame"]["lines"]))
                payload["frame"] = payload["frame"] | {"lines": lines}
            envelope = {name: record[name] for name in record.keys() - {"run_id", "payload"}}
            payload["record"] = dict(sorted(envelope.items()))
            by_kind.setdefault(record["kind"], []).append(payload)
        return {kind: each if len(each) > 1 else each[0] for kind, each in by_kind.items()}

    def _tidied_payload(self, record: Json) -> Payload:
        payload: Payload = record["payload"]
        if record["kind"] != "observation":
            return {
                name: self._masked_values(value) if name in _FREE_TEXT else value
                for name, value in payload.items()
            }
        seen = observation_of(self._records, record)
        old, new = (storable(observation_payload(each)) for each in (seen, self._tidied(seen)))
        # Members that were left alone stay as recorded, with any extensions of others.
        changed = {name for name in old | new if old.get(name) != new.get(name)}
        kept = {name: value for name, value in payload.items() if name not in changed}
        return kept | {name: value for name, value in new.items() if name in changed}

    def _masked_values(self, value: Json) -> Json:
        """Mask no names: two of them could become one, and hide a value."""
        return self._masking._replace(text=str).json(value)

    def _tidied(self, seen: Observation) -> Observation:
        if self._normalizer:
            seen = self._normalizer(seen)
            if not isinstance(seen, Observation):
                raise UsageError(f"a normalizer must return an Observation, not {seen!r}")
        masked = self._masking.observation(seen)._replace(
            output=seen.output and seen.output._replace(text=self._mask(seen.output.text)),
            state=self._masked_values(seen.state),
            events=tuple(
                each._replace(data=self._masked_values(each.data)) for each in seen.events
            ),
        )
        if seen.frame and masked.frame and masked.frame is not seen.frame:
            cursor_line = seen.frame.lines[seen.cursor.row : seen.cursor.row + 1]
            if cursor_line and cursor_line[0] not in masked.frame.lines:
                # Its column depends on the length of what was masked.
                return masked._replace(cursor=seen.cursor._replace(column=0))
        return masked


def _masked_frame(frame: Frame, mask: Callable[[str], str]) -> Frame:
    """A mask sees a line that wrapped as one line. Rows that it changes lose their styles."""
    text = "\n".join(frame.unwrapped())
    if (masked := mask(text)) == text:
        return frame
    lines = tuple(masked.split("\n"))
    spans = frame.spans and tuple(
        row if line in lines else () for line, row in zip(frame.lines, frame.spans, strict=False)
    )
    return frame._replace(lines=lines + ("",) * (frame.rows - len(lines)), wraps=(), spans=spans)


def _screen_view(seen: Observation) -> Payload:
    frame, (column, row, visible) = seen.frame, seen.cursor
    if not frame:
        return {}
    view: Payload = {
        "screen": Screen(tuple(line.rstrip(" ") for line in frame.lines)),
        "size": f"{frame.columns}x{frame.rows}",
        "cursor": f"row {row + 1}, column {column + 1}" if visible else "hidden",
    }
    if frame.spans is not None:
        rows = observation_payload(seen)["frame"]["x-spans"]
        view["styles"] = {f"row {number}": tuple(spans) for number, spans in enumerate(rows, 1)}
    return view


def _state_view(seen: Observation) -> Payload:
    payload = storable(observation_payload(seen._replace(frame=None)))
    del payload["ui"]["cursor"]
    return {name: payload[name] for name in ("state", "events", "ui")}


def _has_state(seen: Observation) -> bool:
    return seen.state is not None or any((seen.events, seen.regions, seen.mode))
