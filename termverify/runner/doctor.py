"""What this machine can enforce and observe."""

import platform
import sys
import textwrap
from typing import NamedTuple

from termverify.launch import Constraints, Launch
from termverify.sandbox.sandbox import Sandbox
from termverify.sandbox.workspace import Workspace, temporary_parent
from termverify.system.evidence import survey
from termverify.transcript.model import Receipt
from termverify.version import VERSION

# One trial a row: the receipts are the very ones that a scenario would get.
_TRIALS = (
    ("seed", "seed", Constraints()),
    ("clock", "clock", Constraints(clock_ms=0)),
    ("locale", "locale", Constraints()),
    ("timezone", "timezone", Constraints(timezone="Asia/Tokyo")),
    ("terminal", "terminal", Constraints()),
    ("filesystem", "filesystem", Constraints()),
    ("network: deny", "network", Constraints()),
    ("network: allow-list", "network", Constraints(network="allow-list", allowed=(("host", 443),))),
)


class Examination(NamedTuple):
    machine: list[tuple[str, str]]
    constraints: list[tuple[str, Receipt]]
    observation: list[tuple[str, str]]


def examine() -> Examination:
    parent = temporary_parent()
    machine = [
        ("termverify", VERSION),
        ("python", f"{platform.python_version()} ({sys.executable})"),
        ("system", f"{platform.system()} {platform.release()} {platform.machine()}"),
        ("temporary folder", parent),
    ]
    constraints = [(label, _receipt(name, wanted, parent)) for label, name, wanted in _TRIALS]
    return Examination(machine, constraints, survey())


def _receipt(name: str, constraints: Constraints, parent: str) -> Receipt:
    workspace = Workspace(parent)
    try:
        sandbox = Sandbox(Launch(constraints=constraints), workspace)
        sandbox.close()
    finally:
        workspace.remove()
    receipts = sandbox.negotiate()
    # If an earlier constraint is unsupported, that is also what a scenario would be told.
    return next((receipt for receipt in receipts if receipt.constraint == name), receipts[-1])


def describe(examination: Examination, columns: int) -> str:
    sections = {
        "This machine": examination.machine,
        "What it can enforce": [
            (label, f"[{receipt.tier or 'unsupported'}] {receipt.mechanism}")
            for label, receipt in examination.constraints
        ],
        "What it can observe": examination.observation,
    }
    width = max(len(label) for rows in sections.values() for label, _ in rows)
    wrapper = textwrap.TextWrapper(
        max(columns, width + 40),
        subsequent_indent=" " * (width + 4),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n\n".join(
        "\n".join([title, *(wrapper.fill(f"  {label:{width}}  {text}") for label, text in rows)])
        for title, rows in sections.items()
    )
