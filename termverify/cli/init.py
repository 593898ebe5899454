import argparse
import os

EXAMPLES = ("termverify init", "termverify init tests/terminal")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", default="specs", metavar="FOLDER", help="where to write it (specs)"
    )


def main(arguments: argparse.Namespace) -> int:
    from termverify.report.escape import one_line
    from termverify.runner.options import shell_word
    from termverify.runner.starter import write_starter

    folder = os.path.normpath(arguments.folder)
    for path, written in write_starter(folder):
        print(f"wrote {one_line(path)}" if written else f"kept  {one_line(path)}, which exists")
    folder = os.path.join(".", folder) if folder.startswith("-") else folder
    recorded = shell_word(os.path.join(folder, "mine.yaml"))
    print("\nnext:")
    print("  termverify run" + ("" if folder == "specs" else f" {one_line(shell_word(folder))}"))
    print(f"  termverify record -o {one_line(recorded)} -- YOUR-PROGRAM")
    return 0
