import argparse
import sys

from termverify.cli import arguments as shared

EXAMPLES = ("termverify judge evidence/login.jsonl specs/login.yaml",)


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_transcript_and_scenario(parser)
    shared.add_reports(parser)


def main(arguments: argparse.Namespace) -> int:
    from termverify.cli.concluding import conclude
    from termverify.replay.rejudging import rejudge
    from termverify.report.console import Console
    from termverify.verdict.results import Suite

    result = rejudge(arguments.transcript, arguments.scenario, arguments.texts)
    console = Console(sys.stdout, total=1, templates=arguments.templates)
    console.add(result)
    return conclude(Suite((result,)), console, arguments)
