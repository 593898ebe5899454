"""Tells the user which key to change when a constraint is in the way."""

import re
from collections.abc import Iterable

from termverify.launch import Constraints, Tier
from termverify.transcript.model import Receipt

_REFUSED_WRITE = (
    r"permission denied|eacces|access (is )?denied|read-?only|not writable|errno 13\b"
    r"|(can't|cannot|could not|couldn't|unable to|failed to) (create|write|save|remove|lock)"
    r"|can't open file for writing|unable to open database"
)
_REFUSED_CONNECTION = (
    r"network is unreachable|network unreachable|enetunreach|errno 101\b|eai_again|enotfound"
    r"|name resolution|name or service not known|getaddrinfo|no such host|dial (tcp|udp)"
    r"|(can't|cannot|could not|couldn't|unable to|failed to) (connect|resolve|bind|listen)"
    r"|failure resolving|connection (refused|failed|error)|connect: permission denied"
)
_REFUSED_PRIVILEGE = r"no new privileges|effective uid is not 0"
_REFUSED_SIGNAL = r"kill.{0,80}operation not permitted"


def shortfall(receipt: Receipt, required_tier: Tier) -> str:
    """Say that a receipt is below what `require` asks for, and what would help."""
    name = receipt.constraint
    if name == "filesystem" and receipt.effective.startswith("host"):
        remedy = "use `filesystem: sandbox`"
    elif name == "network" and receipt.effective.startswith("allow"):
        remedy = "use `network: deny`, the one setting that the kernel can enforce in full"
    elif required_tier == "constructive":
        remedy = "use `adapter: direct`, whose application gets it through a port"
    elif name == "terminal":
        remedy = "use `adapter: terminal`"
    elif name in ("filesystem", "network") and receipt.tier == "constructive":
        remedy = "run the application as a process, with `adapter: terminal` or `jsonl`"
    elif name in ("filesystem", "network"):
        remedy = "run on a Linux host that can enforce it (`termverify doctor` tells)"
    else:
        remedy = f"no kernel enforces the {name}, so use `adapter: direct` with `constructive`"
    return (
        f"`require` asks for tier {required_tier} for the {name}, and this run has "
        f"{receipt.tier} ({receipt.mechanism}); {remedy}, or take `{name}` out of `require`"
    )


def hints(constraints: Constraints, receipts: Iterable[Receipt], text: str) -> tuple[str, ...]:
    """Name the keys that relax whichever constraints may have caused the errors in `text`."""
    receipts = tuple(receipts)
    mechanisms = {receipt.constraint: receipt.mechanism for receipt in receipts}
    enforced = {receipt.constraint for receipt in receipts if receipt.tier == "os"}
    # An allow-list is only `delivered`, though the kernel may check its ports.
    checks_ports = "Landlock refuses" in mechanisms.get("network", "")
    text = text.lower()
    found = []
    if "filesystem" in enforced and re.search(_REFUSED_WRITE, text):
        found.append(
            "the sandbox may have refused a write outside the run's folders; "
            "`constraints: {filesystem: {writable: [PATH]}}` or `filesystem: host` allows it"
        )
    if "network" in enforced and re.search(_REFUSED_CONNECTION, text):
        found.append(
            "the network is denied, localhost and name lookups included; "
            '`constraints: {network: allow}` or `network: {allow: ["HOST:PORT"]}` opens it'
        )
    if checks_ports and re.search(f"{_REFUSED_CONNECTION}|permission denied|eacces", text):
        ports = ", ".join(str(port) for port in sorted({port for _, port in constraints.allowed}))
        found.append(
            f"TCP connections are refused except to port {ports}; "
            "add the peer to `constraints: {network: {allow: [...]}}`, or use `network: allow`"
        )
    if "signals" in mechanisms.get("filesystem", "") and re.search(_REFUSED_SIGNAL, text):
        found.append(
            "the sandbox refuses signals to processes outside the run; "
            "`constraints: {filesystem: host}` allows them"
        )
    if (enforced - {"terminal"} or checks_ports) and re.search(_REFUSED_PRIVILEGE, text):
        found.append(
            "a confined program cannot gain privileges, as sudo does; "
            "`constraints: {filesystem: host, network: allow}` lets it"
        )
    # A program that waits for the time to pass prints nothing that could be recognised.
    if mechanisms.get("clock", "").startswith("libfaketime holds"):
        found.append(
            "`constraints: clock` holds the wall clock still; "
            "a program that waits for it to move needs an `advance` step"
        )
    return tuple(found)
