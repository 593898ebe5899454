"""`termverify check`."""

import argparse

from termverify.cli.arguments import add_paths

EXAMPLES = ("termverify check", "termverify check specs/vim.yaml")


def configure(parser: argparse.ArgumentParser) -> None:
    add_paths(parser)


def main(arguments: argparse.Namespace) -> int:
    from termverify.report.wording import count
    from termverify.runner.selection import Selection
    from termverify.scenario.loading import load

    scenarios = Selection().of(load(arguments.paths, strict=True))
    files = {scenario.file for scenario in scenarios}
    print(f"valid: {count(len(scenarios), 'scenario')}, {count(len(files), 'file')}")
    return 0
