"""IANA time zones, from the host's files or else from the tzdata package."""

import os
import sys
from functools import cache

from termverify.system.linux.libc import is_glibc

HOST_ZONES = "/usr/share/zoneinfo"


def zone_problem(name: str) -> str | None:
    """Say why a name is no IANA zone, with a suggestion; None if it is one."""
    if name == "UTC" or name in _zone_names():
        return None
    import difflib

    # People often give the city alone, or get the letter case wrong.
    spellings = {zone.rpartition("/")[2].lower(): zone for zone in sorted(_zone_names())}
    spellings |= {zone.lower(): zone for zone in _zone_names()}
    close = difflib.get_close_matches(name.lower().replace(" ", "_"), spellings, n=1, cutoff=0.75)
    advice = f"did you mean {spellings[close[0]]}?" if close else "use a name like Europe/Berlin"
    return f"{name!r} is not an IANA time zone; {advice}"


def zone_variables(name: str) -> dict[str, str]:
    """Return the variables under which a program finds a valid zone."""
    if name == "UTC" or sys.platform == "win32" or os.path.isfile(os.path.join(HOST_ZONES, name)):
        return {"TZ": name}
    folder = os.path.join(_package_folder(), "zoneinfo")
    # Only glibc can be told where zones are. Elsewhere TZ has to be the file itself.
    zone = name if is_glibc() else ":" + os.path.join(folder, name)
    return {"TZ": zone, "TZDIR": folder, "PYTHONTZPATH": folder, "ZONEINFO": folder}


def _package_folder() -> str:
    import tzdata

    folder: str = os.path.dirname(tzdata.__file__)
    return folder


@cache
def _zone_names() -> frozenset[str]:
    with open(os.path.join(_package_folder(), "zones"), encoding="ascii") as file:
        return frozenset(file.read().split())
