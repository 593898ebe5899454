"""The end of each command that has results."""

import argparse
import sys

from termverify.errors import RunError
from termverify.report.console import Console, print_error
from termverify.report.formats import write_reports
from termverify.verdict.results import Suite, exit_status


def conclude(suite: Suite, console: Console, arguments: argparse.Namespace) -> int:
    """Write the reports and the summary, and return the exit status."""
    try:
        write_reports(suite, arguments.reports, arguments.templates)
    except RunError as error:
        console.finish(suite)
        print_error(error, sys.stderr)
        return exit_status(suite) or 3
    console.finish(suite)
    return exit_status(suite)
