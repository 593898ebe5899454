"""TermVerify beside its peers, and against its targets. Exits with 1 if one is missed."""

import statistics
import sys

import workloads
from tools import BIN, OURS, PEXPECT, TOOLS, TUI_TEST, Workload, install, measure, table


def medians(runs, rounds):
    """Take turns, so that a slow spell of the machine falls on all alike."""
    seconds = [[run().seconds for run in runs] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*seconds, strict=True)]


def side_by_side(scenarios, rounds=3, tools=TOOLS):
    work = Workload(scenarios)
    runs = [lambda tool=tool: work.timed(tool) for tool in tools]
    return dict(zip(tools, medians(runs, rounds), strict=True))


def main():
    times = {
        "100 short scenarios of less and sqlite3": side_by_side(workloads.short_scenarios(100), 7),
        "1,000 rounds of submit and expect in sqlite3": side_by_side([workloads.sqlite(1, 1000)]),
        # pyte takes minutes over this.
        "`seq 1000000`, then a prompt": side_by_side(workloads.flood(), 5, (OURS, TUI_TEST)),
        "One `echo` scenario": side_by_side(workloads.echo(), 21),
        "10 `absent` checks, no timers": side_by_side(workloads.quiet_after_input(10), 1),
        "10 `absent` checks, timers that never stop": side_by_side(
            workloads.ticking_after_input(10), 1
        ),
    }
    table(
        ["Work", *TOOLS],
        [
            [name, *(f"{by[tool]:.3f} s" if tool in by else "not run" for tool in TOOLS)]
            for name, by in times.items()
        ],
    )
    short, rounds, flood, *_ = times.values()
    echo, many = Workload(workloads.echo()), Workload(workloads.short_scenarios(1000))
    bare = [BIN / "python", "-c", "pass"]
    start, python = medians([lambda: echo.timed(OURS), lambda: measure(bare, echo.folder)], 41)
    two, one = medians([lambda: many.timed(OURS, 2), lambda: many.timed(OURS, 1)], 21)
    ratios = [
        ("100 short scenarios, to tui-test", short[OURS], short[TUI_TEST], 0.15),
        ("100 short scenarios, to pexpect", short[OURS], short[PEXPECT], 1),
        ("1,000 rounds, to tui-test", rounds[OURS], rounds[TUI_TEST], 0.5),
        ("`seq 1000000`, to tui-test", flood[OURS], flood[TUI_TEST], 2),
        ("One `echo` scenario, to `python -c pass`", start, python, 10),
        ("1,000 scenarios, `-j 2` to `-j 1`", two, one, 0.6),
    ]
    table(
        ["Ratio", "Seconds", "Measured", "Target"],
        [
            [
                name,
                f"{ours:.3f} / {base:.3f}",
                f"{ours / base:.2f}",
                f"{most}" + " (missed)" * (ours > most * base),
            ]
            for name, ours, base, most in ratios
        ],
    )
    return all(ours <= most * base for _, ours, base, most in ratios)


if __name__ == "__main__":
    install()
    sys.exit(0 if main() else 1)
