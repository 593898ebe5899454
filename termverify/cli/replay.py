import argparse
import sys

from termverify.cli import arguments as shared

EXAMPLES = (
    "termverify replay old/login.jsonl specs/login.yaml",
    "termverify replay old/login.jsonl specs/login.yaml --policy exact",
)


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_transcript_and_scenario(parser)
    shared.add_policy(parser)


def main(arguments: argparse.Namespace) -> int:
    from termverify.replay.rejudging import scenario_of
    from termverify.report.escape import printable
    from termverify.report.output import Output
    from termverify.runner.interrupts import interrupt_once
    from termverify.runner.workers.pool import Pool
    from termverify.runner.workers.worker import Job
    from termverify.transcript import codec

    transcript = codec.to_transcript(codec.read(arguments.transcript))
    scenario = scenario_of(transcript, arguments.scenario, arguments.texts)
    interrupt_once()
    with Pool(1, may_fork=True) as pool:
        job = (scenario, arguments.transcript, arguments.policy)
        equal, report = pool.call(Job("termverify.replay.replay.replay", job))
    Output(sys.stdout).say(printable(report))
    return 0 if equal else 1
