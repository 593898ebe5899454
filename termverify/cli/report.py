"""`termverify report`: merge JSON results and render them again."""

import argparse
import os
import sys

from termverify.errors import UsageError
from termverify.report.formats import FORMATS, check_templates, parse_request, write_reports

EXAMPLES = (
    "termverify report result.json --report html=report.html",
    "termverify report shard-*.json --report junit=junit.xml --report markdown=summary.md",
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results", nargs="+", metavar="RESULT.json", help="files from `run --report json=PATH`"
    )
    parser.add_argument(
        "--report",
        action="append",
        default=[],
        type=parse_request,
        metavar="FORMAT=PATH",
        help=f"write a report ({', '.join(FORMATS)}); may be repeated",
    )
    parser.add_argument("--templates", metavar="DIR", help="override templates by name")


def main(arguments: argparse.Namespace) -> int:
    from termverify.report.console import Console
    from termverify.report.reading import read_merged
    from termverify.verdict.results import exit_status

    check_templates(arguments.templates)
    # Patterns that overlap name a file twice, and its scenarios still ran once.
    paths = {os.path.realpath(path): path for path in arguments.results}
    suite = read_merged(list(paths.values()))
    if not suite.results and not suite.interrupted:
        raise UsageError("the results hold no scenario")
    try:
        write_reports(suite, arguments.report, arguments.templates)
    finally:
        Console(sys.stdout, total=0, strict=suite.strict).finish(suite)
    return exit_status(suite)
