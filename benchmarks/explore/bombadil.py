"""Runs `bombadil terminal test` with the moves and invariants of a scenario."""

import json
import platform
import subprocess
import sys
import time
from pathlib import Path

from termverify.scenario.variables import bind
from termverify.screen.keyboard import encode_key
from termverify.screen.terminal import Terminal
from termverify.transcript.inputs import Text

VERSION = "0.7.0"
FOLDER = Path(__file__).resolve().parents[2] / ".tools" / "bombadil"
SPECIFICATION = """\
import {{ always }} from "@antithesishq/bombadil";
import {{ actions, extract }} from "@antithesishq/bombadil/terminal";
export {{ exitSuccess, noReplacementChars }}
  from "@antithesishq/bombadil/terminal/defaults/properties";

const screen = extract((state) =>
  Array.from({{ length: state.grid.size.rows }}, (_, row) => state.grid.rowText(row).trimEnd())
    .join("\\n"));
export const invariants = always(() =>
  screen.current.trim() === "" ||
  {patterns}.every((pattern) => new RegExp(pattern, "m").test(screen.current)));
export const moves = actions(() => {moves});
"""


def install():
    """Return the program itself, so that Node's start-up is not counted against it."""
    machine = "x64" if platform.machine() == "x86_64" else "arm64"
    package = FOLDER / "node_modules/@antithesishq/bombadil"
    if not package.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        command = ["npm", "install", "--prefix", FOLDER, f"@antithesishq/bombadil@{VERSION}"]
        subprocess.run(command, check=True, stdout=sys.stderr)
    return package / f"binaries/bombadil-{sys.platform}-{machine}"


def specification(exploration):
    modes = Terminal(80, 24).modes
    typed = [
        key.text if isinstance(key, Text) else encode_key(key.keys, modes).decode()
        for key in exploration.keys
    ]
    moves = [
        {"TypeText": {"CharSet": [{"Literal": text}]}}
        for text in [*typed, *(exploration.alphabet or "")]
    ]
    if exploration.sizes:
        columns, rows = zip(*exploration.sizes, strict=True)
        moves.append({"Resize": {"columns": columns, "rows": rows}})
    checks = [item.check for each in exploration.invariants for item in each.steps[0].checks]
    assert all(check.matcher == "matches" for check in checks)
    patterns = json.dumps([check.text for check in checks])
    return SPECIFICATION.format(moves=json.dumps(moves), patterns=patterns)


def search(program, scenario, seconds, folder):
    """Return the seconds until a violation and the actions in its trace, or None."""
    (folder / "spec.ts").write_text(specification(scenario.exploration))
    command = bind(scenario.launch.command, {"here": scenario.launch.folder})
    began = time.monotonic()
    # A test ends with its program, so it is started again for as long as there is time.
    while (left := round(began + seconds - time.monotonic())) > 0:
        done = subprocess.run(
            [
                *(program, "terminal", "test", "--specification", "spec.ts"),
                *("--columns", "80", "--rows", "24", "--time-limit", f"{left}s"),
                *("--exit-on-violation", "--output-path", "trace", "--output-path-overwrite"),
                *("--", *command),
            ],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=left + 30,
        )
        took = time.monotonic() - began
        with open(folder / "trace/trace.jsonl", "rb") as trace:
            states = [bool(json.loads(line)["violations"]) for line in trace]
        if any(states):
            return took, states.index(True)
        if done.returncode:
            raise RuntimeError(f"bombadil failed: {done.stderr or done.stdout[-2000:]}")
    return None
