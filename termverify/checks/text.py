"""The targets that hold text: the screen, a row, the output, the title and a file."""

from typing import Literal, NamedTuple

from termverify.checks import explaining, patterns
from termverify.checks.check import NO_SCREEN, Explanation, Needs
from termverify.checks.matching import found_in_rows, normalized, screen_views, without_blank_tail
from termverify.transcript.inputs import quote
from termverify.transcript.observation import Excerpt, Observation

Target = Literal["screen", "row", "output", "title", "file"]
Matcher = Literal["contains", "absent", "matches", "equals"]


class TextCheck(NamedTuple):
    target: Target
    matcher: Matcher
    text: str
    row: int = 0
    """From 1, or from -1 at the bottom."""
    path: str | None = None

    def needs(self) -> Needs:
        claims_nothing = self.matcher == "equals" and not self.text.strip()
        return Needs(
            settled=self.matcher == "absent" or claims_nothing,
            output=self.target == "output",
            files=() if self.path is None else (self.path,),
        )

    def holds(self, seen: Observation) -> bool:
        held = self._held_in(seen)
        if isinstance(held, Explanation):
            return False
        wanted = normalized(self.text)
        if self.matcher == "equals":
            return not held.cut and self._whole(wanted) == without_blank_tail(held.text)
        views = screen_views(seen.frame) if self.target == "screen" and seen.frame else [held.text]
        if self.matcher == "matches":
            return any(patterns.search(wanted, view) for view in views)
        found = any(wanted in view for view in views) or (
            self.target in ("screen", "row") and found_in_rows(wanted, views[0])
        )
        return found if self.matcher == "contains" else not (found or held.cut)

    def explain(self, seen: Observation) -> Explanation:
        held = self._held_in(seen)
        if isinstance(held, Explanation):
            return held
        actual = "" if self.target == "screen" else explaining.tail(held.text)
        if self.matcher == "equals" and not held.cut:
            wanted, text = self._whole(normalized(self.text)), without_blank_tail(held.text)
            if "\n" in wanted + text:
                return Explanation(f"{self._name()} differs", detail=explaining.diff(wanted, text))
            return Explanation(
                f"{self._name()} differs", quote(wanted), quote(explaining.tail(text))
            )
        return Explanation(self._complaint(held), self.describe(), actual)

    def describe(self) -> str:
        verb = "does not contain" if self.matcher == "absent" else self.matcher
        return f"{self._name()} {verb} {quote(self.text)}"

    def _complaint(self, held: Excerpt) -> str:
        place = f"{'on' if self.target == 'screen' else 'in'} {self._name()}"
        unit = {"screen": "row", "output": "line", "file": "line"}.get(self.target)
        wanted = normalized(self.text)
        if self.matcher == "absent" and (wanted in held.text or not held.cut):
            start = held.text.find(wanted.rstrip(" "))
            number = held.text.count("\n", 0, start) + 1
            return f"is {place}" + (f", at {unit} {number}" if unit and start >= 0 else "")
        if held.cut:
            return f"cannot be judged: {self._name()} was cut to its size limit"
        if self.matcher == "matches":
            return f"matches nothing {place}"
        return f"not {place}" + explaining.closest(wanted, held.text, unit)

    def _name(self) -> str:
        if self.target == "row":
            return f"row {self.row}"
        return self.path or f"the {self.target}"

    def _whole(self, wanted: str) -> str:
        if self.target in ("screen", "row"):
            wanted = "\n".join(line.rstrip(" ") for line in wanted.split("\n"))
        return without_blank_tail(wanted)

    def _held_in(self, seen: Observation) -> Excerpt | Explanation:
        held = self._raw(seen)
        return held if isinstance(held, Explanation) else Excerpt(normalized(held.text), held.cut)

    def _raw(self, seen: Observation) -> Excerpt | Explanation:
        if self.target == "title":
            return Excerpt(seen.title)
        if self.target == "output":
            return seen.output or Explanation("the output was not recorded")
        if self.path is not None:
            return _content(self.path, seen)
        if seen.frame is None:
            return NO_SCREEN
        lines = seen.frame.lines
        if self.target == "screen":
            return Excerpt("\n".join(lines))
        if abs(self.row) > len(lines):
            return Explanation(f"there is no row {self.row}: the screen has {len(lines)} rows")
        return Excerpt(lines[self.row - 1 if self.row > 0 else self.row])


class ExistsCheck(NamedTuple):
    path: str
    exists: bool

    def needs(self) -> Needs:
        return Needs(settled=not self.exists, files=(self.path,))

    def holds(self, seen: Observation) -> bool:
        file = (seen.files or {}).get(self.path)
        return file is not None and file.exists == self.exists

    def explain(self, seen: Observation) -> Explanation:
        if self.path not in (seen.files or {}):
            return Explanation(f"{self.path} was not recorded")
        return Explanation(self._replace(exists=not self.exists).describe())

    def describe(self) -> str:
        return f"{self.path} {'exists' if self.exists else 'does not exist'}"


def _content(path: str, seen: Observation) -> Excerpt | Explanation:
    file = (seen.files or {}).get(path)
    if file is None or not file.exists:
        return ExistsCheck(path, exists=True).explain(seen)
    return file.content or Explanation(f"{path} is not a file that can be read")
