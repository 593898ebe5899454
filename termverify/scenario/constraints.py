"""The `constraints` of a scenario."""

import re

from termverify.errors import mention
from termverify.launch import Constraints
from termverify.scenario import values
from termverify.scenario.nodes import Node

_ENDPOINT = r"(?:\[([0-9A-Fa-f:.]+)\]|([^\s:/\[\]]+)):([0-9]{1,5})"


def read_constraints(node: Node | None, folder: str) -> Constraints:
    found = Constraints()
    for name, member in (node.value if node else {}).items():
        if name == "terminal":
            columns, rows = values.size(member)
            found = found._replace(columns=columns, rows=rows)
        elif name == "clock":
            found = found._replace(clock_ms=_instant(member))
        elif name == "filesystem" and isinstance(member.value, dict):
            paths = [values.host_path(item, folder) for item in member.each("writable")]
            found = found._replace(writable=tuple(paths))
        elif name == "network" and isinstance(member.value, dict):
            allowed = sorted(set(map(_endpoint, member.each("allow"))))
            found = found._replace(network="allow-list", allowed=tuple(allowed))
        else:
            if isinstance(member.value, str):
                values.text(member)
                member = member._replace(value=values.early(member, folder))
            found = found._replace(**{name: member.value})
    return found


def _instant(node: Node) -> int:
    from datetime import UTC, datetime, timedelta

    hint = "write it as 2030-01-01T12:00:00Z"
    try:
        moment = datetime.fromisoformat(node.value.upper())
    except ValueError:
        raise node.refusal(f"{mention(node.value)} is not an ISO 8601 instant", hint) from None
    if moment.tzinfo is None:
        raise node.refusal("this time names no offset, so it could be any of several", hint)
    milliseconds = (moment - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(milliseconds=1)
    if milliseconds < 0:
        raise node.refusal("the clock cannot be set before 1970")
    return milliseconds


def _endpoint(node: Node) -> tuple[str, int]:
    match = re.fullmatch(_ENDPOINT, node.value)
    if not match or not 0 < int(match[3]) < 65536:
        message = f"{mention(node.value)} is not a host and a port"
        raise node.refusal(message, 'write it as "localhost:5432"')
    return match[1] or match[2], int(match[3])
