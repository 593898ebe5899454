import os
import signal

import pytest
from support import linux_only, posix_only

from termverify.errors import RunError
from termverify.sandbox import sandbox, setup_lines

pytestmark = posix_only


def failure(made):
    with pytest.raises(RunError) as caught:
        made.sandbox.run_setup()
    return str(caught.value)


def test_lines_run_in_order_in_the_root_with_the_runs_environment(box):
    lines = ("echo $A $TZ > out", "echo noise > /dev/stderr; cat >> out; echo two >> out")
    made = box(setup=lines, env=(("A", "one"),))
    made.sandbox.run_setup()
    assert made.shell("ls -A; cat out") == "out\none UTC\ntwo"


def test_a_failure_has_the_line_its_status_and_the_tail(box):
    made = box(setup=("echo earlier", "seq 100000; exit 7", "touch later"))
    message = failure(made).splitlines()
    assert message[0] == "the setup line `seq 100000; exit 7` failed with exit code 7"
    assert message[1:] == [str(number) for number in range(99989, 100001)]
    assert os.listdir(made.workspace.root) == []


@linux_only
def test_lines_are_confined_and_the_failure_names_the_key(box, tmp_path):
    assert "filesystem: host" in failure(box(setup=(f"touch {tmp_path}/escaped",)))
    assert not (tmp_path / "escaped").exists()


def test_a_daemon_does_not_hold_setup_up_and_the_program_can_end_it(box):
    made = box(setup=("sleep 100 & echo $! > pid",))
    made.sandbox.run_setup()
    assert made.shell("kill $(cat pid) && echo ended") == "ended"


def test_a_line_is_bounded_in_time(box, monkeypatch):
    monkeypatch.setattr(sandbox, "SHORTEST_SETUP_TIMEOUT", 0.01)
    assert "did not end within 0.1 s" in failure(box(setup=("exec sleep 100",), timeout=0.1))


def test_a_line_is_bounded_in_output(box, monkeypatch):
    monkeypatch.setattr(setup_lines, "MOST_OUTPUT_BYTES", 1000)
    assert "more than the limit" in failure(box(setup=("seq 1000; exec sleep 100",)))


def test_a_line_starts_with_default_signals(box):
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        assert "ended by SIGINT" in failure(box(setup=("kill -INT $$",)))
    finally:
        signal.signal(signal.SIGINT, before)


def test_a_failure_tells_which_line_it_was(box):
    with pytest.raises(setup_lines.SetupError) as caught:
        box(setup=("true", "false", "true")).sandbox.run_setup()
    assert caught.value.index == 1


def test_only_what_background_processes_printed_is_kept_for_a_failure(box):
    daemon = "(read word < go; echo $word >&2; echo > done) &"
    made = box(setup=("mkfifo go done && echo noise 2>&1", daemon))
    made.sandbox.run_setup()
    made.shell("echo crashed > go; cat done")
    made.sandbox.close()
    assert made.sandbox.setup_output() == f"`{daemon}` printed:\ncrashed"


def test_lines_run_in_the_root_and_may_make_the_starting_folder(box):
    made = box(setup=("mkdir repo; touch repo/inside",), cwd="repo")
    made.sandbox.run_setup()
    assert made.shell("ls") == "inside"


@linux_only
def test_virtual_time_passes_in_a_line_and_bounds_it(box):
    made = box(setup=("sleep 50; date +%s > at", "sleep 70"), clock_ms=0, virtual=True)
    assert made.receipts["clock"].tier == made.receipts["seed"].tier == "os"
    assert "`sleep 70` did not end within 60 s" in failure(made)
    assert made.workspace.read("at").content.text == "50\n"
    made.sandbox.close()
    assert made.sandbox.processes.pids() == []


def test_the_piece_of_a_line_that_was_cut_is_not_shown(box):
    made = box(setup=("cat secret; exit 1",), files=(("secret", "s3cret" * 5000),))
    with pytest.raises(RunError, match=r"exit code 1\n…$"):
        made.sandbox.run_setup()
