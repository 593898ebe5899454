"""A run's environment, built from nothing."""

import os
import sys
from collections.abc import Iterable

from termverify.errors import RunError
from termverify.launch import Command, Launch
from termverify.sandbox.programs import USUAL_PATHEXT
from termverify.sandbox.workspace import Workspace

# Without these, Windows programs fail to load libraries, find a shell or open a socket.
_WINDOWS_NEEDS = (
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "COMSPEC",
    "PATHEXT",
    "OS",
    "PROGRAMDATA",
    "PROGRAMFILES",
    "PROGRAMFILES(X86)",
    "PROGRAMW6432",
    "PROCESSOR_ARCHITECTURE",
    "NUMBER_OF_PROCESSORS",
)


def base_variables(workspace: Workspace) -> dict[str, str]:
    """Return what every run gets, whatever its constraints."""
    variables = {
        "PATH": _host_path(),
        "TERM": "xterm-256color",
        "HOME": workspace.home,
        "TMPDIR": workspace.tmp,
        **workspace.xdg,
    }
    if sys.platform == "win32":
        drive, path = os.path.splitdrive(workspace.home)
        variables |= {
            "PATHEXT": USUAL_PATHEXT,
            **_inherit(_WINDOWS_NEEDS),
            "TEMP": workspace.tmp,
            "TMP": workspace.tmp,
            "USERPROFILE": workspace.home,
            "HOMEDRIVE": drive,
            "HOMEPATH": path,
            "APPDATA": workspace.xdg["XDG_CONFIG_HOME"],
            "LOCALAPPDATA": workspace.xdg["XDG_DATA_HOME"],
        }
    else:
        # Shells always set it, and some programs take its word over the kernel's.
        variables["PWD"] = workspace.root
        # tmux and zsh ignore TMPDIR. In /tmp, tmux would also find the user's own server.
        variables |= {"TMUX_TMPDIR": workspace.tmp, "TMPPREFIX": os.path.join(workspace.tmp, "zsh")}
    return variables


def scenario_variables(launch: Launch) -> dict[str, str]:
    """Return what `pass_env` and `env` ask for."""
    variables = _inherit(launch.pass_env) | dict(launch.env)
    if "PATH" in launch.pass_env and "PATH" not in dict(launch.env):
        variables["PATH"] = _host_path()
    return _checked(variables)


def command_variables(command: Command) -> dict[str, str]:
    return _checked(dict(command.env))


def _checked(variables: dict[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not name or "=" in name:
            raise RunError(f"the variable {name!r} cannot be set: its name is empty or has a `=`")
        if flaw := unpassable(name + value):
            raise RunError(f"the variable {name!r} cannot be set: it holds {flaw}")
    if sys.platform == "win32":
        return {name.upper(): value for name, value in variables.items()}
    return variables


def unpassable(text: str) -> str | None:
    """Name what keeps a text from being an argument or a variable. After the fork is too late."""
    try:
        return "a NUL character" if b"\0" in os.fsencode(text) else None
    except UnicodeEncodeError as error:
        return f"{text[error.start]!a}, which {error.encoding} cannot encode"


def search_path(path: str, root: str) -> str:
    """Return a PATH as the program will understand it, from its working folder."""
    return os.pathsep.join(os.path.join(root, entry.strip('"')) for entry in path.split(os.pathsep))


def _host_path() -> str:
    # An entry such as `node_modules/.bin` would mean something else from inside the root.
    entries = (os.environ.get("PATH") or os.defpath).split(os.pathsep)
    return os.pathsep.join(
        entry if os.path.isabs(entry.strip('"')) else os.path.abspath(entry)
        for entry in entries
        if entry
    )


def _inherit(names: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}
