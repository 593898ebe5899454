import argparse
import sys
from typing import TYPE_CHECKING

from termverify.cli import arguments as shared
from termverify.cli.concluding import conclude
from termverify.report.formats import check_templates, show_steps
from termverify.runner.interrupts import interrupt_once
from termverify.runner.workers.pool import Pool

if TYPE_CHECKING:
    from termverify.scenario.shelf import Shelf

EXAMPLES = (
    "termverify run",
    'termverify run specs/vim.yaml -k "saves a file" -v',
    "termverify run --shard 1/4 --report junit=junit.xml --artifacts failures",
    "termverify run --update",
)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_selection(parser)
    add("--shard", type=shared.shard, metavar="I/N", help="only the I-th of N stable parts")
    add("--last-failed", action="store_true", help="only what did not pass last time, if any")
    shared.add_jobs(parser)
    add("--repeat", type=shared.positive, default=1, metavar="N", help="mixed results are flaky")
    add("--fail-fast", action="store_true", help="stop at the first that does not pass")
    add("--strict", action="store_true", help="warnings and skips fail")
    shared.add_waiting(parser)
    add("--update", action="store_true", help="write snapshots that are missing or differ")
    add("--watch", action="store_true", help="run again whenever a file changes")
    add("-v", "--verbose", action="store_true", help="show each step with its screen")
    add("--slowest", type=shared.positive, default=0, metavar="N", help="list the N slowest")
    add("--transcripts", metavar="DIR", help="store the transcript of each run")
    add("--artifacts", metavar="DIR", help="store the evidence of each failure")
    shared.add_reports(parser)


def main(arguments: argparse.Namespace) -> int:
    check_templates(arguments.templates)
    interrupt_once()
    if arguments.watch:
        from termverify.cli.watching import watch

        outputs = [arguments.transcripts, arguments.artifacts]
        outputs += [path for _, path in arguments.reports]
        return watch(arguments.paths, lambda: _run(arguments), list(filter(None, outputs)))
    return _run(arguments)


def _run(arguments: argparse.Namespace) -> int:
    with Pool(arguments.jobs, may_fork=True) as pool:
        # The worker's imports then overlap ours.
        pool.warm_up()
        from termverify.report.console import Console
        from termverify.runner import last_failed, snapshots
        from termverify.runner.options import Options
        from termverify.runner.shared_loading import load_with
        from termverify.runner.suite import Manner, SuiteRun

        loaded = load_with(pool, arguments.paths)
        scenarios, notes = _chosen(loaded, arguments)
        options = Options(
            arguments.timeout,
            arguments.ready,
            arguments.update,
            keep_steps=arguments.verbose or show_steps(arguments.reports),
            transcripts=arguments.transcripts,
            artifacts=arguments.artifacts,
            templates=arguments.templates,
        )
        console = Console(
            sys.stdout,
            total=len(scenarios),
            verbose=arguments.verbose,
            strict=arguments.strict,
            slowest=arguments.slowest,
            templates=arguments.templates,
        )
        manner = Manner(arguments.repeat, arguments.fail_fast, arguments.strict)
        run = SuiteRun(scenarios, options, manner)
        suite = run.run(pool, console.add)
    notes += [f"unused snapshot: {path}" for path in snapshots.unused(arguments.paths, loaded)]
    suite = suite._replace(notes=(*suite.notes, *notes))
    last_failed.remember(scenarios, run.outcomes())
    return conclude(suite, console, arguments)


def _chosen(loaded: "Shelf", arguments: argparse.Namespace) -> "tuple[Shelf, list[str]]":
    from termverify.runner import last_failed
    from termverify.runner.selection import Selection, shard

    scenarios = Selection(arguments.texts, arguments.tags).of(loaded)
    notes = []
    if arguments.last_failed:
        failed = last_failed.among(scenarios)
        notes += [] if failed else ["none of these failed last time, so all were run"]
        scenarios = failed or scenarios
    if arguments.shard:
        scenarios = shard(scenarios, *arguments.shard)
        notes += [] if scenarios else ["no scenario falls in this shard"]
    return scenarios, notes
