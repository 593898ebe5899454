"""The command that `diff --against` runs in place of a scenario's own."""

import os
import re
import shlex
import sys

from termverify.errors import UsageError
from termverify.launch import Launch
from termverify.runner.options import Against, Answer, Options
from termverify.scenario.model import Scenario
from termverify.scenario.variables import late

_PLACE = r"\$\{\{ *(here|root) *\}\}"


def split_command(written: str) -> tuple[str, ...]:
    text = re.sub(_PLACE, lambda match: late(match[1]).text, written)
    try:
        words = shlex.split(text.replace("\\", "/") if sys.platform == "win32" else text)
    except ValueError as error:
        raise UsageError(f"--against cannot be split into words: {error}") from None
    if not words:
        raise UsageError("--against names no command")
    return tuple(words)


def in_place_of(launch: Launch, against: Against) -> Launch:
    """Words that name files in the working folder become absolute, as a run starts elsewhere."""
    if launch.adapter == "direct":
        return launch._replace(app=against.written)
    program, *arguments = against.words
    own = {path for path, _ in launch.files}
    command = (
        os.path.abspath(program) if "/" in program and os.path.exists(program) else program,
        *(
            os.path.abspath(word) if os.path.isfile(word) and word not in own else word
            for word in arguments
        ),
    )
    return launch._replace(command=command, shell=None)


def execute(scenario: Scenario, options: Options, scratch: str) -> Answer:
    """Compare one scenario's program with the other. This runs in a worker."""
    from termverify.replay.replay import diff
    from termverify.runner import execution

    def compare(scenario: Scenario, options: Options, scratch: str) -> Answer:
        assert options.against is not None
        other = in_place_of(scenario.launch, options.against)
        return Answer(diff(scenario, other, options.against.policy, scratch))

    return execution.execute(scenario, options, scratch, compare)
