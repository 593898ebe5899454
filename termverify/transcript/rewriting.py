"""Applies one rewriting of text to everything in a transcript that is not vocabulary."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from termverify.transcript.model import Aborted, Diagnostic, End, Receipt, Transcript, Unsupported
from termverify.transcript.observation import Event, Frame, Json, Observation, Span


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


def edited(text: str, edits: Sequence[Edit]) -> str:
    pieces, kept = [], 0
    for start, end, replacement in edits:
        pieces += [text[kept:start], replacement]
        kept = end
    return "".join(pieces) + text[kept:]


def edited_frame(frame: Frame, edits: Sequence[Sequence[Edit]]) -> Frame:
    """Apply each row's edits, and keep its spans on the characters that they covered."""
    if not any(edits):
        return frame
    frame = frame._replace(lines=tuple(map(edited, frame.lines, edits)))
    if frame.spans is None:
        return frame
    return frame._replace(spans=tuple(map(_moved_spans, frame.spans, edits)))


def _moved_spans(spans: Sequence[Span], edits: Sequence[Edit]) -> tuple[Span, ...]:
    def moved(at: int) -> int:
        return at + sum(len(text) - (end - start) for start, end, text in edits if end <= at)

    shifted = (Span(moved(span.start), moved(span.end), span.style) for span in spans)
    return tuple(span for span in shifted if span.start < span.end)


class Rewriter(NamedTuple):
    text: Callable[[str], str]
    frame: Callable[[Frame], Frame]
    scalar: Callable[[Json], Json]
    """For the strings and numbers inside JSON values."""

    def json(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {self.text(key): self.json(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.json(item) for item in value]
        return value if value is None or isinstance(value, bool) else self.scalar(value)

    def observation(self, seen: Observation) -> Observation:
        """Rewrite all but `output`, which continues from one epoch to the next."""
        text = self.text
        return seen._replace(
            frame=seen.frame and self.frame(seen.frame),
            title=text(seen.title),
            files=seen.files
            and {
                text(path): file._replace(
                    content=file.content and file.content._replace(text=text(file.content.text))
                )
                for path, file in seen.files.items()
            },
            state=self.json(seen.state),
            events=tuple(Event(text(event.type), self.json(event.data)) for event in seen.events),
            regions=tuple(
                region._replace(id=text(region.id), role=text(region.role))
                for region in seen.regions
            ),
            focus=seen.focus and text(seen.focus),
            mode=seen.mode and text(seen.mode),
        )

    def diagnostic(self, diagnostic: Diagnostic) -> Diagnostic:
        code, message, details = diagnostic
        return Diagnostic(self.text(code), self.text(message), self.json(details))

    def surroundings(self, transcript: Transcript) -> Transcript:
        """Rewrite all but the exchanges."""
        text, subject, constraints = self.text, transcript.subject, transcript.constraints
        return transcript._replace(
            subject=subject._replace(
                application=text(subject.application), fixture=text(subject.fixture)
            ),
            constraints=constraints._replace(
                writable=tuple(map(text, constraints.writable)),
                allowed=tuple((text(host), port) for host, port in constraints.allowed),
            ),
            receipts=tuple(map(self._receipt, transcript.receipts)),
            end=self._end(transcript.end),
        )

    def _receipt(self, receipt: Receipt) -> Receipt:
        return receipt._replace(
            effective=self.text(receipt.effective),
            mechanism=self.text(receipt.mechanism),
            delivery=receipt.delivery
            and {
                name: value if name == "channel" else self.json(value)
                for name, value in receipt.delivery.items()
            },
        )

    def _end(self, end: End) -> End:
        if isinstance(end, Aborted):
            return Aborted(*self.diagnostic(Diagnostic(*end)))
        if isinstance(end, Unsupported):
            return end._replace(message=self.text(end.message))
        return end
