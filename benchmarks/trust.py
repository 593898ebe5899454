"""False passes on programs that react late, and flakes beside busy loops. Ours must be 0 and 0."""

import contextlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import workloads
from tools import OURS, TOOLS, Workload, print_heading, print_row

RUNS = 1000
BUSY_LOOPS = 4


@contextlib.contextmanager
def busy_loops():
    # Each stops by itself if this script is killed.
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    loops = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(BUSY_LOOPS)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def passed(work, tool):
    return work.run(tool, *["careful"] * (tool != OURS)).passed


def false_passes():
    late = Workload(workloads.late_reactions())
    counts = [passed(late, tool) for tool in TOOLS]
    print_heading("", *TOOLS)
    print_row(f"False passes of {late.count} late reactions", *counts)
    return counts[0] == 0


def flakes():
    sound = Workload(workloads.race_prone(RUNS))
    # The tools run at the same time, which adds to the load and takes half as long.
    with busy_loops(), ThreadPoolExecutor(len(TOOLS)) as threads:
        counts = list(threads.map(lambda tool: RUNS - passed(sound, tool), TOOLS))
    print_heading("", *TOOLS)
    print_row(f"Flakes in {RUNS:,} runs beside {BUSY_LOOPS} busy loops", *counts)
    return counts[0] == 0
