import os
import sys

import pytest
from support import linux_only, needs

from termverify.errors import InputError
from termverify.system.linux import faketime

pytestmark = [linux_only, needs("faketime")]

NOON_2030 = 1_893_499_200_000
BERLIN_FALLS_BACK = 1_919_293_200_000


@pytest.mark.parametrize("instant", [0, 1, 999, NOON_2030 + 123, NOON_2030 + 9_007])
def test_the_clock_stands_on_the_very_millisecond(box, instant):
    readings = box(clock_ms=instant).shell("date +%s%N; date +%s%N").split()
    assert list(map(int, readings)) == [instant * 10**6] * 2


def test_advance_crosses_the_hour_that_comes_twice(box):
    made = box(clock_ms=BERLIN_FALLS_BACK - 1_800_000, timezone="Europe/Berlin")
    assert made.shell("date '+%T %Z'") == "02:30:00 CEST"
    made.sandbox.advance(3_600_000)
    assert made.shell("date '+%T %Z'") == "02:30:00 CET"
    assert made.sandbox.clock_ms == BERLIN_FALLS_BACK + 1_800_000


@pytest.mark.parametrize("instant", [1000, NOON_2030])
@pytest.mark.parametrize(
    "wait",
    [
        "time.sleep(0.05)",
        "threading.Event().wait(0.05)",
        "timer = threading.Timer(0.05, int); timer.start(); timer.join()",
        "select.poll().poll(50)",
        "import asyncio; asyncio.run(asyncio.sleep(0.05))",
        "os.system('sleep 0.05')",
        "os.system('timeout 0.05 sleep 100')",
        "os.system('''bash -c 'read -t 0.05 <> <(:)' ''')",
    ],
)
def test_timeouts_run_while_the_wall_clock_stands(box, instant, wait):
    code = f"""
        import os, select, threading, time
        start = time.monotonic()
        {wait}
        print(time.monotonic() - start >= 0.049, time.time())
    """
    assert box(clock_ms=instant).python(code) == f"True {instant / 1000}"


def test_a_running_program_sees_each_advance_whole(box):
    made = box(clock_ms=NOON_2030)
    end = NOON_2030 + 300 * 1500
    code = f"""
import time
print(flush=True)
seen = [time.time_ns()]
while seen[-1] != {end * 10**6}:
    if (now := time.time_ns()) != seen[-1]:
        seen.append(now)
print(*seen)"""
    reader = made.start(sys.executable, "-c", code)
    made.read(reader, until=b"\n")
    for _ in range(300):
        made.sandbox.advance(1500)
    seen = list(map(int, made.read(reader).split()))
    assert seen == sorted(seen)
    assert set(seen) <= {instant * 10**6 for instant in range(NOON_2030, end + 1, 1500)}


def test_files_keep_their_times(box):
    line = "touch -d @1000 a; touch -d @2000 b; [ b -nt a ] && stat -c %Y a b"
    assert box(clock_ms=NOON_2030).shell(line).split() == ["1000", "2000"]


def test_nothing_is_left_in_shared_memory(box):
    pid = box(clock_ms=NOON_2030).shell("echo $$; kill -KILL $$")
    assert not [name for name in os.listdir("/dev/shm") if name.endswith(f"_{int(pid)}")]


def test_the_scenarios_own_preload_joins_the_clocks(box):
    made = box(clock_ms=0, env=(("LD_PRELOAD", "libm.so.6"),))
    assert made.shell("date +%s; grep -q libm.so /proc/$$/maps && echo both") == "0\nboth"
    assert box(clock_ms=0, env=(("FAKETIME", "+1d"),)).receipts["clock"].tier is None


def test_a_clock_that_is_not_set_is_announced_and_cannot_move(box):
    made = box()
    assert made.shell("echo $TERMVERIFY_CLOCK_INITIAL_MS $LD_PRELOAD") == "0"
    assert not made.sandbox.can_advance
    with pytest.raises(InputError, match="set one, as in"):
        made.sandbox.advance(1)
    assert made.sandbox.clock_ms == 0


def test_without_libfaketime_only_a_cooperating_program_has_a_clock(box, monkeypatch):
    monkeypatch.setattr(faketime, "find_library", lambda: None)
    last = box(clock_ms=5).sandbox.negotiate()[-1]
    assert (last.constraint, last.tier) == ("clock", None)
    assert "`faketime`" in last.mechanism
    marker, jsonl = box(clock_ms=5, ready="marker"), box(clock_ms=5, adapter="jsonl")
    for made in (marker, jsonl):
        assert made.receipts["clock"].delivery["env"] == {"TERMVERIFY_CLOCK_INITIAL_MS": "5"}
    jsonl.sandbox.advance(10)
    assert jsonl.sandbox.clock_ms == 15
    with pytest.raises(InputError, match="not installed"):
        marker.sandbox.advance(10)


def test_what_libfaketime_cannot_do_is_refused(box, tmp_path):
    (tmp_path / "a b").mkdir()
    assert box(clock_ms=0, parent=tmp_path / "a b").receipts["clock"].tier is None
    assert box(clock_ms=-1).receipts["clock"].tier is None
    with pytest.raises(InputError, match="9999"):
        box(clock_ms=0).sandbox.advance(10**15)


def warnings(made, *pids):
    found = made.sandbox.diagnostics(pids)
    assert all(diagnostic.code == "clock-not-applied" for diagnostic in found)
    return " ".join(diagnostic.message for diagnostic in found)


@needs("gcc")
def test_a_static_program_gets_a_warning_whether_it_runs_or_has_exited(box, compile_c):
    source = "#include <stdio.h>\nint main(void) { return getchar(); }"
    static = compile_c("lone", source, "-static")
    expected = "lone sees the host's time, not the set clock: it is statically linked"
    assert warnings(box(clock_ms=0, command=(static,))) == expected
    assert warnings(box(clock_ms=0, shell=f"cd .; A=1 '{static}' x | cat")) == expected
    assert warnings(box(clock_ms=0, shell=f"cat {static}")) == ""
    assert warnings(box(command=(static,))) == ""
    made = box(clock_ms=0)
    assert warnings(made, made.start(static).pid) == expected


@needs("fzf")
def test_a_go_program_gets_a_warning(box):
    assert "Go program" in warnings(box(clock_ms=0, command=("fzf",)))


@pytest.mark.parametrize(("prefix", "warned"), [((), False), (("env", "-i"), True)])
def test_a_process_that_lost_the_library_gets_a_warning(box, prefix, warned):
    made = box(clock_ms=0)
    child = made.start(*prefix, "/bin/sh", "-c", "echo; read line")
    made.read(child, until=b"\n")
    assert ("did not load" in warnings(made, child.pid)) == warned
    child.end()
    assert warnings(made, child.pid) == ""


@needs("gcc")
@pytest.mark.parametrize(
    ("source", "refusal"),
    [
        ("int timer_settime, my_timer_settime;", "timer_settime cannot be turned off"),
        ("int sem_open(); int start() { return sem_open(); }", "shared memory cannot be"),
    ],
)
def test_a_library_that_the_patch_does_not_fit_is_refused(
    box, compile_c, monkeypatch, source, refusal
):
    library = compile_c("other.so", source, "-shared", "-fPIC")
    monkeypatch.setattr(faketime, "find_library", lambda: library)
    receipt = box(clock_ms=0).receipts["clock"]
    assert receipt.tier is None
    assert refusal in receipt.mechanism
