import socket

import pytest
from support import linux_only, needs

from termverify.sandbox.remedies import shortfall
from termverify.transcript.model import Receipt


def hints_after(made, line):
    return " ".join(made.sandbox.hints(made.shell(line)))


@linux_only
@needs("bash", "sqlite3")
@pytest.mark.parametrize("line", ["touch {}/x", "mkdir {}/x", "sqlite3 {}/x 'create table t(a)'"])
def test_a_refused_write_names_its_key(box, tmp_path, line):
    said = hints_after(box(), line.format(tmp_path))
    assert "writable" in said
    assert "network" not in said


@linux_only
@needs("bash", "curl", "git")
@pytest.mark.parametrize(
    "line",
    [
        "bash -c ': > /dev/tcp/127.0.0.1/{}'",
        "curl -sS http://127.0.0.1:{}/",
        "git ls-remote git://127.0.0.1:{}/x",
    ],
)
def test_a_refused_connection_names_its_key(box, line):
    with socket.create_server(("127.0.0.1", 0)) as server:
        said = hints_after(box(), line.format(server.getsockname()[1]))
    assert "network: allow" in said
    assert "writable" not in said


@linux_only
def test_only_a_constraint_that_is_enforced_is_blamed(box):
    line = "echo 'Permission denied; Temporary failure in name resolution; no new privileges'"
    assert hints_after(box(filesystem="host", network="allow"), line) == ""
    assert hints_after(box(), "echo all is well") == ""
    assert all(key in hints_after(box(), line) for key in ("writable", "name lookups", "sudo"))


@linux_only
@needs("faketime")
def test_a_standing_clock_is_named_with_the_step_that_moves_it(box):
    assert "`advance`" in hints_after(box(clock_ms=0), "true")


@pytest.mark.parametrize(
    ("name", "effective", "remedy"),
    [
        ("filesystem", "host", "filesystem: sandbox"),
        ("filesystem", "sandbox", "termverify doctor"),
        ("network", "allow db:5432", "network: deny"),
        ("terminal", "80x24", "adapter: terminal"),
        ("seed", "0", "no kernel enforces"),
    ],
)
def test_a_shortfall_has_both_tiers_the_reason_and_a_remedy(name, effective, remedy):
    message = shortfall(Receipt(name, "delivered", effective, "the reason"), "os")
    assert all(part in message for part in ("tier os", "delivered", "the reason", remedy))
