"""Keeps secrets and host paths out of reports and stored evidence.

Reports get a `•` for each character of a secret. Stored evidence gets tokens that can be undone:

    <secret:2>          the scenario's second secret
    <secret:2:0-4>      its first four characters
    <secret:2:json>     its spelling inside a JSON string
    <secret:number>     what follows was a JSON number
    <secret:lt>         a `<` that would otherwise begin a token
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate

from termverify.transcript.inputs import Clipboard, Input, Paste, Text
from termverify.transcript.model import Exchange, Transcript
from termverify.transcript.observation import Frame, Json
from termverify.transcript.occurrences import Cover, Haystack, Needle, spellings
from termverify.transcript.rewriting import Edit, Rewriter, edited, edited_frame

MASK = "•"
CLIPBOARD = "<clipboard>"
_NUMBER = "<secret:number>"
_TOKEN = r"<secret:(lt|[0-9]+(?::[a-z.]+)?)(?::([0-9]{1,9})-([0-9]{1,9}))?>"
_CLIPBOARD_WRITE = r"\x1b\]52;[^;\x07\x1b]*;([^\x07\x1b]*)"
# A line of a longer secret is hidden by itself too, since the rest may have scrolled away.
_TELLING_LINE = r"[^\r\n]{8,}"


class Redactor:
    def __init__(self, secrets: Sequence[str], paths: Mapping[str, str]) -> None:
        self._spellings = {
            f"{number}:{name}".rstrip(":"): spelling
            for number, secret in enumerate(secrets, 1)
            if secret
            for name, spelling in spellings(secret).items()
        }
        self._secrets = _longest_first(
            Needle(label, spelling, *span)
            for label, spelling in self._spellings.items()
            for span in {(0, len(spelling))}
            | {line.span() for line in re.finditer(_TELLING_LINE, spelling)}
        )
        self._paths = paths
        self._stored: list[Needle] | None = None

    def hide(self, text: str) -> str:
        return self._masked([text])[0]

    def hide_frame(self, frame: Frame) -> Frame:
        return frame._replace(lines=tuple(self._masked(frame.lines, "\n")))

    def hide_chunks(self, chunks: list[str]) -> list[str]:
        """Mask the secrets in a program's writes, and whatever it sent to the clipboard."""
        copied = re.finditer(_CLIPBOARD_WRITE, "".join(chunks))
        return self._masked(chunks, also=(at for match in copied for at in range(*match.span(1))))

    def _masked(self, parts: Sequence[str], joint: str = "", also: Iterable[int] = ()) -> list[str]:
        text = joint.join(parts)
        positions = [*also, *(Haystack(text).cover(self._secrets) if self._secrets else ())]
        if not positions:
            return list(parts)
        characters = list(text)
        for position in positions:
            if characters[position] not in "\r\n":
                characters[position] = MASK
        starts = _starts(parts, joint)
        return ["".join(characters[at : at + len(parts[n])]) for n, at in enumerate(starts)]

    def redact_text(self, text: str) -> str:
        return _redacted(text, self._needles())

    def redact_frame(self, frame: Frame) -> Frame:
        return _redacted_frame(frame, self._needles())

    def redact(self, transcript: Transcript) -> Transcript:
        needles, exchanges = self._needles(), transcript.exchanges
        typed = [_typed(exchange.input) for exchange in exchanges]
        printed = [_printed(exchange) for exchange in exchanges]
        beginnings = _beginnings(typed, self._secrets)
        redacted = []
        for index, (typed_edits, printed_edits) in enumerate(
            zip(_edits(typed, needles), _edits(printed, needles), strict=True)
        ):
            known = [*needles, *beginnings[index]]
            if beginnings[index] and not printed_edits:
                printed_edits = _edits([printed[index]], known)[0]
            exchange = _rewritten(
                exchanges[index],
                _redacting(known),
                edited(typed[index], typed_edits),
                edited(printed[index], printed_edits),
            )
            if isinstance(exchange.input, Clipboard):
                exchange = exchange._replace(input=Clipboard(CLIPBOARD))
            redacted.append(exchange)
        return _redacting(needles).surroundings(transcript)._replace(exchanges=tuple(redacted))

    def restore(self, transcript: Transcript) -> Transcript:
        """Put the secrets back. Placeholders of paths stay."""
        if not self._secrets:
            return transcript
        text = self._restored
        rewriter = Rewriter(text, self._restored_frame, self._restored_scalar)
        exchanges = tuple(
            _rewritten(exchange, rewriter, text(_typed(exchange.input)), text(_printed(exchange)))
            for exchange in transcript.exchanges
        )
        return rewriter.surroundings(transcript)._replace(exchanges=exchanges)

    def _needles(self) -> list[Needle]:
        # Most runs store nothing, so they never pay for the spellings of their paths.
        if self._stored is None:
            paths = [
                Needle(placeholder, spelling, 0, len(spelling), is_path=True)
                for path, placeholder in self._paths.items()
                if path.strip("/\\.")
                for spelling in spellings(path).values()
            ]
            self._stored = _longest_first([*self._secrets, *paths])
        return self._stored

    def _restorations(self, text: str) -> list[Edit]:
        known = self._spellings | {"lt": "<"}
        edits = []
        for token in re.finditer(_TOKEN, text):
            label, start, end = token.groups()
            if label in known:
                piece = known[label][int(start) : int(end)] if end else known[label]
                edits.append(Edit(*token.span(), piece))
        return edits

    def _restored(self, text: str) -> str:
        return edited(text, self._restorations(text))

    def _restored_frame(self, frame: Frame) -> Frame:
        return edited_frame(frame, [self._restorations(line) for line in frame.lines])

    def _restored_scalar(self, value: Json) -> Json:
        if not isinstance(value, str):
            return value
        text = self._restored(value.removeprefix(_NUMBER))
        if value.startswith(_NUMBER) and re.fullmatch(
            r"-?(0|[1-9][0-9]{0,999})(\.[0-9]+)?(e[-+][0-9]+)?", text
        ):
            return json.loads(text)
        return text


def _longest_first(needles: Iterable[Needle]) -> list[Needle]:
    return sorted(needles, key=lambda needle: (needle.start - needle.end, needle.start))


def _starts(parts: Sequence[str], joint: str) -> list[int]:
    return list(accumulate((len(part) + len(joint) for part in parts), initial=0))[:-1]


def _typed(sent: Input | None) -> str:
    return sent.text if isinstance(sent, Text | Paste) else ""


def _printed(exchange: Exchange) -> str:
    seen = exchange.observation
    return seen.output.text if seen and seen.output else ""


def _rewritten(exchange: Exchange, rewriter: Rewriter, typed: str, printed: str) -> Exchange:
    sent, seen, diagnostics, until = exchange[:4]
    if isinstance(sent, Text | Paste):
        sent = sent._replace(text=typed)
    if seen:
        output = seen.output and seen.output._replace(text=printed)
        seen = rewriter.observation(seen)._replace(output=output)
    return Exchange(sent, seen, tuple(map(rewriter.diagnostic, diagnostics)), rewriter.json(until))


def _beginnings(typed: Sequence[str], secrets: Sequence[Needle]) -> list[list[Needle]]:
    """For each input, the part of a secret that has been typed so far, which a program echoes."""
    cover = Haystack("".join(typed)).cover(secrets)
    found: list[list[Needle]] = []
    for start, text in zip(_starts(typed, ""), typed, strict=True):
        needle, offset = cover.get(start + len(text) - 1, (None, 0))
        unfinished = needle and needle.start < offset < needle.end - 1
        found.append([needle._replace(end=offset + 1)] if needle and unfinished else [])
    return found


def _redacting(needles: Sequence[Needle]) -> Rewriter:
    def scalar(value: Json) -> Json:
        if isinstance(value, str):
            return _redacted(value, needles)
        hidden = _redacted(str(value), needles)
        return value if hidden == str(value) else _NUMBER + hidden

    return Rewriter(
        lambda text: _redacted(text, needles), lambda frame: _redacted_frame(frame, needles), scalar
    )


def _redacted(text: str, needles: Sequence[Needle]) -> str:
    return text and edited(text, _edits([text], needles)[0])


def _redacted_frame(frame: Frame, needles: Sequence[Needle]) -> Frame:
    # A token never straddles the edge of a span, so that the span can be put back exactly.
    edges = {
        start + edge
        for start, spans in zip(_starts(frame.lines, "\n"), frame.spans or (), strict=False)
        for span in spans
        for edge in (span.start, span.end)
    }
    return edited_frame(frame, _edits(frame.lines, needles, "\n", edges))


def _edits(
    parts: Sequence[str], needles: Sequence[Needle], joint: str = "", edges: Iterable[int] = ()
) -> list[list[Edit]]:
    """Search the parts as one text, and return the edits that redact each of them."""
    text = joint.join(parts)
    cover = Haystack(text).cover(needles)
    if "<secret:" in text and not all(needle.is_path for needle in needles):
        for match in re.finditer("<secret:", text):
            cover.setdefault(match.start(), (Needle("lt", "<", 0, 1), 0))
    if not cover:
        return [[] for _ in parts]
    breaks = set(edges)
    return [
        _part_edits(cover, start, start + len(part), breaks)
        for start, part in zip(_starts(parts, joint), parts, strict=True)
    ]


def _part_edits(cover: Cover, start: int, end: int, breaks: set[int]) -> list[Edit]:
    edits, first = [], None
    for at in filter(cover.__contains__, range(start, end)):
        first = at if first is None else first
        needle, offset = cover[at]
        if at + 1 == end or at + 1 in breaks or cover.get(at + 1) != (needle, offset + 1):
            token = _token(needle, cover[first][1], offset + 1)
            edits.append(Edit(first - start, at + 1 - start, token))
            first = None
    return edits


def _token(needle: Needle, start: int, end: int) -> str:
    if needle.is_path:
        return needle.label if start == 0 else ""
    piece = "" if (start, end) == (0, len(needle.whole)) else f":{start}-{end}"
    return f"<secret:{needle.label}{piece}>"
