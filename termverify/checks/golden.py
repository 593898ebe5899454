"""`equals_file`: a target against a file that is kept beside the scenario."""

import os
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from termverify.checks import explaining
from termverify.checks.check import Explanation, Needs
from termverify.checks.matching import normalized, without_blank_tail
from termverify.checks.registry import Found, Reader, Written, matcher, register
from termverify.checks.targets import Target
from termverify.storage import decode_text
from termverify.transcript.observation import FileState, Observation
from termverify.transcript.redaction import Redactor


@register(None)
class GoldenCheck(NamedTuple):
    source: Target
    path: str
    # The rest is filled in just before the run.
    stored: bytes | None = None
    redactor: Redactor = Redactor((), {})
    updating: bool = False

    def needs(self) -> Needs:
        return self.source.needs(self.updating or not (self.stored or b"").strip(), whole=True)

    def holds(self, seen: Observation) -> bool:
        return self._text(seen) is not None if self.updating else self.is_current(seen)

    def is_current(self, seen: Observation) -> bool:
        text = self._text(seen)
        if self.stored is None or text is None:
            return False
        if file := self.source.file(seen):
            return has_bytes(file, self.stored)
        return self._stored_text() in (text, self.redactor.redact_output(text))

    def render(self, seen: Observation) -> str | None:
        """Return the text to keep, for any target but a file."""
        text = self._text(seen)
        return text and self.redactor.redact_output(text) + "\n"

    def explain(self, seen: Observation) -> Explanation:
        name, content = self.source.name(), self.source.read(seen)
        if content is None:
            return self.source.why_unreadable(seen)
        if content.excerpt.cut:
            return Explanation(f"cannot be judged: {name} was cut to its size limit")
        stored, text = map(
            self.redactor.redact_output, (self._stored_text(), self._text(seen) or "")
        )
        problem = "does not exist" if self.stored is None else f"differs from {name}"
        detail = explaining.diff(stored, text, (self._name(), name))
        file = self.source.file(seen)
        if file and not {"\0", "\ufffd"}.isdisjoint(stored + text):
            detail = ""
        if file and self.stored is not None and not detail:
            problem += self._in_bytes(file)
        message = f"{self._name()} {problem}; --update writes it"
        code = "stored-missing" if self.stored is None else "stored-differs"
        return Explanation(message, detail=detail, region=content.area, code=code)

    def describe(self) -> str:
        return f"{self.source.name()} equals the file {self._name()}"

    def _name(self) -> str:
        return self.path.removeprefix(os.getcwd() + os.sep)

    def _text(self, seen: Observation) -> str | None:
        content = self.source.read(seen)
        if content is None or content.excerpt.cut:
            return None
        return without_blank_tail(content.excerpt.text)

    def _stored_text(self) -> str:
        text = normalized(decode_text(self.stored or b"", "replace"))
        if self.source.kind in ("screen", "row"):
            text = "\n".join(line.rstrip(" ") for line in text.split("\n"))
        return without_blank_tail(text)

    def _in_bytes(self, file: FileState) -> str:
        """Say how files differ whose text shows no difference."""
        if file.digest or file.content is None:
            return " in its bytes"
        ours, theirs = self.stored or b"", file.content.text.encode()
        if ours.replace(b"\r", b"") == theirs.replace(b"\r", b""):
            return " in its line ends"
        same = takewhile(bool, map(eq, ours, theirs))
        return f" from byte {sum(same) + 1} on"


def has_bytes(file: FileState, data: bytes) -> bool:
    if file.digest:
        from hashlib import sha256

        return sha256(data).hexdigest() == file.digest
    return file.content is not None and file.content.text.encode() == data


@matcher("equals_file")
def _read(target: Target, node: Written, reader: Reader) -> Found:
    yield GoldenCheck(target, reader.host_path(node)), node
