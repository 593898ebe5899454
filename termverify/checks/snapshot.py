"""The screen against its stored text."""

from typing import NamedTuple

from termverify.checks import explaining
from termverify.checks.check import NO_SCREEN, Explanation, Needs
from termverify.checks.matching import normalized, without_blank_tail
from termverify.checks.patterns import mask_text
from termverify.checks.registry import register
from termverify.checks.styles import style_words
from termverify.transcript.inputs import quote
from termverify.transcript.observation import Frame, Observation
from termverify.transcript.redaction import Redactor

_STYLES_HEADING = "--- styles ---"


@register(None)
class SnapshotCheck(NamedTuple):
    name: str
    styles: bool = False
    masks: tuple[str, ...] = ()
    # The rest is filled in just before the run.
    path: str = ""
    stored: str | None = None
    redactor: Redactor | None = None
    updating: bool = False

    def needs(self) -> Needs:
        return Needs(settled=True, styles=self.styles)

    def holds(self, seen: Observation) -> bool:
        return seen.frame is not None and (self.updating or self.is_current(seen.frame))

    def is_current(self, frame: Frame) -> bool:
        if self.stored is None:
            return False
        stored, shown = _tidy(self.stored), self.render(frame)
        # A mask may be newer than the snapshot.
        return shown == stored or shown == _tidy(mask_text(stored, self.masks))

    def explain(self, seen: Observation) -> Explanation:
        if seen.frame is None:
            return NO_SCREEN
        stored = _tidy(self.stored or "").rstrip("\n")
        shown = self.render(seen.frame).rstrip("\n")
        problem = "does not exist" if self.stored is None else "differs from the screen"
        detail = explaining.diff(stored, shown, (self.path, "the screen"))
        return Explanation(f"the snapshot {problem}; --update writes it", detail=detail)

    def describe(self) -> str:
        return f"the screen equals the snapshot {quote(self.name)}"

    def render(self, frame: Frame) -> str:
        """Return the text of the snapshot file."""
        redacted = self.redactor.redact_frame(frame) if self.redactor else frame
        text = _tidy(mask_text(normalized("\n".join(redacted.lines)), self.masks))
        if not self.styles:
            return text
        kept = set(text.split("\n")) | {""}
        lines = [text.rstrip("\n"), _STYLES_HEADING]
        for row, (line, spans) in enumerate(zip(frame.lines, frame.spans or (), strict=False), 1):
            for start, end, style in spans:
                # On a row with masked or secret text, places vary and must not be shown.
                shown = quote(line[start:end].ljust(end - start))
                place = f":{start + 1} {shown}" if normalized(line) in kept else ""
                lines.append(f"{row}{place} {style_words(style)}")
        return _tidy("\n".join(lines))


def _tidy(text: str) -> str:
    """Undo what editors do to the ends of lines and files."""
    lines = (line.rstrip(" ") for line in normalized(text).split("\n"))
    return without_blank_tail("\n".join(lines)) + "\n"
