"""Waiting for a pattern on the screen, to keep what it matched."""

from typing import NamedTuple

from termverify.checks import patterns
from termverify.checks.check import Explanation, Needs
from termverify.checks.matching import normalized, screen_views
from termverify.transcript.inputs import quote
from termverify.transcript.observation import Observation


class CaptureCheck(NamedTuple):
    name: str
    pattern: str

    def needs(self) -> Needs:
        return Needs()

    def holds(self, seen: Observation) -> bool:
        return bool(self.value(seen))

    def value(self, seen: Observation) -> str:
        """Return the first group of the first match, or the whole match if there is no group.

        Empty text is never captured: any later check that used it would hold.
        """
        for view in screen_views(seen.frame) if seen.frame else ():
            for match in patterns.find_all(normalized(self.pattern), view):
                if text := match[1 if match.re.groups else 0]:
                    return str(text)
        return ""

    def explain(self, seen: Observation) -> Explanation:
        return Explanation("matches nothing on the screen", self.describe())

    def describe(self) -> str:
        return f"capture {self.name} from {quote(self.pattern)}"
