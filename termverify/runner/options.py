"""What a worker is told of a run beside its scenario, and what it answers."""

import re
import sys
from typing import NamedTuple

from termverify.launch import Readiness
from termverify.scenario.model import Scenario
from termverify.verdict.results import Policy, Result


class Against(NamedTuple):
    """The other program of a differential run."""

    written: str
    words: tuple[str, ...]
    policy: Policy | None


class Options(NamedTuple):
    timeout: float | None = None
    ready: Readiness | None = None
    update: bool = False
    keep_steps: bool = False
    transcripts: str | None = None
    artifacts: str | None = None
    templates: str | None = None
    against: Against | None = None

    def applied_to(self, scenario: Scenario) -> Scenario:
        launch = scenario.launch
        # A program that announces readiness does so on every platform.
        ready = launch.ready if launch.ready == "marker" else self.ready or launch.ready
        launch = launch._replace(timeout=self.timeout or launch.timeout, ready=ready)
        return scenario._replace(launch=launch)

    def again(self, scenario: Scenario, command: str = "run") -> str:
        """Return the command line that runs one scenario as it was just run."""
        printable = max(re.split(r"[\x00-\x1f\x7f-\x9f]", scenario.name), key=len)
        file = f"./{scenario.file}" if scenario.file.startswith("-") else scenario.file
        joint = "=" if printable.startswith("-") else " "
        words = ["termverify", command, shell_word(file), f"-k{joint}{shell_word(printable)}"]
        if self.against:
            words[1] = "diff"
            words += ["--against", shell_word(self.against.written)]
            words += ["--policy", self.against.policy] if self.against.policy else []
        if self.timeout:
            words += ["--timeout", f"{self.timeout:g}s"]
        if self.ready:
            words += ["--ready", self.ready]
        return " ".join(words)


class Answer(NamedTuple):
    """What a worker gives back for one scenario."""

    result: Result
    notes: tuple[str, ...] = ()


def shell_word(text: str) -> str:
    """Quote text so that the user's shell passes it on unchanged."""
    windows = sys.platform == "win32"
    if re.fullmatch(r"[\w./:+=@\\-]+" if windows else r"[\w./:+=@-]+", text):
        return text
    if not re.search(r'["$`%]' if windows else r'["$`\\!]', text):
        return f'"{text}"'
    return "'" + text.replace("'", "''" if windows else "'\\''") + "'"
