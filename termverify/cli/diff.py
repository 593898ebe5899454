import argparse
import sys

from termverify.cli import arguments as shared

EXAMPLES = (
    "termverify diff specs --against ./target/release/app",
    "termverify diff specs/list.yaml --against 'python3 new/app.py' --policy exact",
)


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    parser.add_argument(
        "--against",
        required=True,
        metavar="COMMAND",
        help="the whole command to run in place of each scenario's, or a module:factory",
    )
    shared.add_policy(parser)
    shared.add_jobs(parser)
    shared.add_waiting(parser)
    shared.add_reports(parser)


def main(arguments: argparse.Namespace) -> int:
    from termverify.cli.concluding import conclude
    from termverify.replay.against import split_command
    from termverify.report.console import Console
    from termverify.runner.interrupts import interrupt_once
    from termverify.runner.options import Against, Options
    from termverify.runner.selection import Selection
    from termverify.runner.shared_loading import load_with
    from termverify.runner.suite import Manner, SuiteRun
    from termverify.runner.workers.pool import Pool

    against = Against(arguments.against, split_command(arguments.against), arguments.policy)
    options = Options(arguments.timeout, arguments.ready, against=against)
    interrupt_once()
    with Pool(arguments.jobs, may_fork=True) as pool:
        scenarios = Selection(arguments.texts, arguments.tags).of(load_with(pool, arguments.paths))
        console = Console(sys.stdout, total=len(scenarios), templates=arguments.templates)
        suite = SuiteRun(scenarios, options, Manner()).run(
            pool, console.add, "termverify.replay.against.execute"
        )
    return conclude(suite, console, arguments)
