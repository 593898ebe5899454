"""Has another implementation of the format judge every v1 transcript in a folder.

    JUDGE_PYTHON tests/transcript/independent_judge.py FOLDER [--verdicts]

JUDGE_PYTHON belongs to an environment that holds `termverify==0.1.1` from PyPI, which is not this
project. With --verdicts, it prints which files were accepted, as JSON, and refuses nothing.
"""

import json
import sys
from pathlib import Path

from termverify.transcript import parse_transcript


def objection(path):
    try:
        parse_transcript(path.read_bytes())
    except ValueError as error:
        return str(error) or "refused"
    return None


def is_extended(path):
    with path.open("rb") as file:
        return b'"protocol":"termverify.transcript/v1+ext"' in file.readline()


def main(folder, *flags):
    paths = sorted(Path(folder).rglob("*.jsonl"))
    objections = {path: objection(path) for path in paths if not is_extended(path)}
    if "--verdicts" in flags:
        print(json.dumps({path.name: not reason for path, reason in objections.items()}))
        return 0
    refused = {path: reason for path, reason in objections.items() if reason}
    for path, reason in refused.items():
        print(f"{path}: {reason}")
    extended = len(paths) - len(objections)
    print(f"judged {len(objections)} transcripts, refused {len(refused)}; {extended} are v1+ext")
    return 1 if refused or not objections else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
