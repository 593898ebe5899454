import argparse

from termverify.cli.arguments import add_paths

EXAMPLES = ("termverify check", "termverify check specs/vim.yaml")


def configure(parser: argparse.ArgumentParser) -> None:
    add_paths(parser)


def main(arguments: argparse.Namespace) -> int:
    from termverify.plan import compile_steps
    from termverify.runner.selection import Selection
    from termverify.scenario.loading import load

    scenarios = Selection().of(load(arguments.paths, strict=True))
    epochs = sum(len(compile_steps(each.steps, each.launch.timeout)) for each in scenarios)
    counts = {"scenario": len(scenarios), "epoch": epochs, "file": len({s.file for s in scenarios})}
    print("valid: " + ", ".join(f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items()))
    return 0
