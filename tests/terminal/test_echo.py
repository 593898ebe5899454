"""What `submit` typed is not output, however a line editor repaints it."""

import pytest
from support import fails, linux_only, needs, passes

pytestmark = linux_only
SHELLS = [
    pytest.param(command, id=command.split()[0], marks=needs(command.split()[0]))
    for command in ("sh", "bash --norc", "zsh -f", "fish --no-config")
]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("padding", [0, 150], ids=["short", "wrapped"])
def test_the_command_is_not_in_its_output(tmp_path, shell, padding):
    scenario = f"""
        command: {shell}
        timeout: 20s
        steps:
          - submit: "echo UNSEEN {"x" * padding} | tr A-Z a-z"
          - expect: {{output: {{contains: unseen, absent: UNSEEN}}}}
        """
    passes(tmp_path, scenario)


@pytest.mark.parametrize("shell", SHELLS)
def test_nor_is_a_command_that_was_typed_ahead(tmp_path, shell):
    scenario = f"""
        command: {shell}
        timeout: 20s
        steps:
          - submit: sleep 1
          - submit: echo UNSEEN | tr A-Z a-z
          - expect: {{output: {{contains: unseen, absent: UNSEEN}}}}
        """
    passes(tmp_path, scenario)


def test_an_answer_that_repeats_the_input_is_output(tmp_path):
    passes(tmp_path, "{command: cat, steps: [submit: hello, expect: {output: {equals: hello}}]}")
    scenario = "{shell: stty -echo; cat, steps: [submit: hello, expect: {output: {equals: hello}}]}"
    passes(tmp_path, scenario)


def test_output_starts_afresh_at_each_input_but_not_at_each_check(tmp_path):
    steps = "submit: one, expect: {output: one}, expect: {output: one}, submit: two"
    passes(tmp_path, f"{{command: cat, steps: [{steps}, expect: {{output: {{absent: one}}}}]}}")
    fails(
        tmp_path, f"{{command: cat, steps: [{steps}, {{expect: {{output: one}}, timeout: 0.2}}]}}"
    )
