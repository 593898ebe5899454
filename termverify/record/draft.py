"""A recording on its way to being a scenario file."""

import math
import re
from collections.abc import Iterable, Sequence

from termverify.checks.check import Check
from termverify.checks.process import ExitCheck
from termverify.record import passwords
from termverify.record.expectations import Sighting, claim_for
from termverify.record.moments import Moment
from termverify.record.moves import gathered
from termverify.record.phrases import Phrases
from termverify.record.rehearsal import Cue
from termverify.scenario.variables import late, map_text, replace_all, unbind
from termverify.scenario.writing import append_step, to_yaml
from termverify.transcript.observation import Exit, Json

_SHORTEST_SECRET_SOUGHT = 4
"""A shorter one would be found by chance in other text."""


class Draft:
    def __init__(self, keys: dict[str, Json], moments: Sequence[Moment], paths: Iterable[str]):
        """`keys` are those before `steps`; `paths` are not to be expected."""
        self._keys = keys
        self._moves = gathered(passwords.marked(moments))
        values = dict.fromkeys(move.text for move in self._moves if move.secret)
        self.secrets = {
            "TERMVERIFY_PASSWORD" + (f"_{number}" if number > 1 else ""): value
            for number, value in enumerate(values, 1)
        }
        """By the name of the environment variable that is to hold each."""
        self._phrases = Phrases([*values, *paths])
        self._first_claims = [claim_for(move, self._phrases) for move in self._moves]
        self._claims = list(self._first_claims)
        self._timeouts: dict[int, str] = {}

    def cues(self) -> list[Cue]:
        cues = []
        for move, claim in zip(self._moves, self._claims, strict=True):
            checks: tuple[Check, ...] = claim.checks if claim else ()
            if ended := move.after.exit:
                checks = (ExitCheck(ended.kind, ended.value),)
            cues.append(Cue(move.inputs, checks, move.seconds, tuple(dict(move.after.files))))
        return cues

    def compare(self, sightings: Sequence[Sighting], timeout: float) -> None:
        """Claim only what a replay showed too, and allow time for what it showed to be slow."""
        pairs = list(zip(self._moves, sightings, strict=False))
        for move, again in pairs:
            if move.enters and not move.after.alternate:
                self._phrases.compare(move.after.output, again.after.output)
        for index, (move, again) in enumerate(pairs):
            self._claims[index] = claim_for(move, self._phrases, again)
            if (seconds := min(again.seconds, move.seconds)) > timeout / 2:
                self._timeouts[index] = f"{math.ceil(3 * seconds)}s"

    def drop_claim_at(self, line: int) -> bool:
        """Give up the expectation on a line of `text()`. False if there is none to give up."""
        lines = self.text().split("\n")[:line]
        count = sum(bool(re.match(r"  - expect:", each)) for each in lines)
        expecting = [index for index in range(len(self._moves)) if self._expectation(index)]
        opening = next((each for each in reversed(lines) if re.match(r"\S|  - ", each)), "")
        if not opening.startswith("  - expect:") or count > len(expecting):
            return False
        index = expecting[count - 1]
        claim, self._claims[index] = self._claims[index], None
        return claim is not None

    def changes(self) -> tuple[int, int]:
        """Count the expectations that were replaced, and those that were dropped."""
        pairs = zip(self._first_claims, self._claims, strict=True)
        changed = [now for first, now in pairs if first and now != first]
        return len(changed) - changed.count(None), changed.count(None)

    def text(self) -> str:
        secrets = [_reference(name) for name in self.secrets]
        keys = self._keys | {"command": map_text(self._keys["command"], self._hidden)}
        keys |= {"secrets": secrets} if secrets else {}
        return to_yaml(unbind(keys | {"steps": self._steps()}))

    def _steps(self) -> list[dict[str, Json]]:
        steps: list[dict[str, Json]] = []
        for index, move in enumerate(self._moves):
            if move.action in ("type", "submit", "paste"):
                steps.append({move.action: self._hidden(move.text)})
            elif move.inputs:
                append_step(steps, move.step())
            if expected := self._expectation(index):
                short = list(expected) == ["screen"] and isinstance(expected["screen"], str)
                steps.append({"expect": expected["screen"] if short else expected})
                if index in self._timeouts:
                    steps[-1]["timeout"] = self._timeouts[index]
        if not any("expect" in step for step in steps):
            steps.append({"expect": {"exit": "running"}})
        return steps

    def _expectation(self, index: int) -> dict[str, Json]:
        claim, ended = self._claims[index], self._moves[index].after.exit
        return (claim.written if claim else {}) | ({"exit": _exit(ended)} if ended else {})

    def _hidden(self, text: str) -> str:
        """Name the secrets in a text, for one may have been typed in the open as well."""
        references = {
            value: _reference(name)
            for name, value in self.secrets.items()
            if len(value) >= _SHORTEST_SECRET_SOUGHT or value == text
        }
        return replace_all(text, references)


def _reference(name: str) -> str:
    return late(f"env.{name}").text


def _exit(ended: Exit) -> Json:
    return ended.value if ended.kind == "code" else {"signal": str(ended.value).removeprefix("SIG")}
