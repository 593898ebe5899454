import argparse

EXAMPLES = (
    "termverify completion bash > ~/.local/share/bash-completion/completions/termverify",
    'termverify completion zsh > "${fpath[1]}/_termverify"',
    "termverify completion fish > ~/.config/fish/completions/termverify.fish",
)
_FILES = ("PATH", "FILE", "TRANSCRIPT", "SCENARIO", "RESULT", "COMMAND", "A", "B")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell to complete in")


def main(arguments: argparse.Namespace) -> int:
    import shtab

    from termverify.cli.main import build_parser

    parser = build_parser()
    _mark_paths(parser)
    print(shtab.complete(parser, arguments.shell))
    return 0


def _mark_paths(parser: argparse.ArgumentParser) -> None:
    """Tell shtab which arguments are paths, going by the names that the help gives them."""
    import shtab

    for action in parser._actions:
        name = str(action.metavar).partition(".")[0]
        if isinstance(action.choices, dict):
            for command in action.choices.values():
                _mark_paths(command)
        elif name in ("DIR", "FOLDER"):
            vars(action)["complete"] = shtab.DIRECTORY
        elif name in _FILES:
            vars(action)["complete"] = shtab.FILE
