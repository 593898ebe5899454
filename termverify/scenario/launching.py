"""The keys of a scenario that say what to run, and in what surroundings."""

import os
import re
import shlex
import sys

from termverify.errors import mention
from termverify.launch import Launch
from termverify.scenario import limits, values
from termverify.scenario.constraints import read_constraints
from termverify.scenario.expectations import TERMINAL, require_adapter
from termverify.scenario.nodes import Node
from termverify.scenario.variables import bind, is_late

PROGRAM_KEYS = ("command", "shell", "app")
_SHELL_OPERATOR = r"(?:^|\s)(\|\|?|&&|[0-9]?>>?|<|2>&1)(?:\s|$)"
_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\."""
_PATH_BACKSLASH = r"(?<!\S)\\\\(?=\w)|\\(?=[\w.]|\Z)"


def read_launch(node: Node, folder: str) -> Launch:
    members = node.value
    adapter = node.get("adapter", "terminal")
    key = program_key(node)
    if "stdin" in members:
        require_adapter("stdin", members["stdin"], adapter, TERMINAL)
    launch = Launch(
        adapter,
        command=read_command(members[key], folder) if key == "command" else (),
        shell=values.word(members[key]) if key == "shell" else None,
        app=import_name(members[key], "module:factory") if key == "app" else None,
        folder=folder,
        stdin=node.get("stdin"),
        env=tuple((name, values.word(item)) for name, item in node.get("env", {}).items()),
        pass_env=tuple(values.early(item, folder) for item in node.each("pass_env")),
        files=tuple(
            (values.path_in_root(path, item), item.value)
            for path, item in node.get("files", {}).items()
        ),
        copy=tuple(_copied(item, folder) for item in node.each("copy")),
        setup=tuple(map(values.word, node.each("setup"))),
        constraints=read_constraints(members.get("constraints"), folder),
        require=tuple((name, item.value) for name, item in node.get("require", {}).items()),
        ready=node.get("ready", "auto"),
    )
    if "timeout" in members:
        launch = launch._replace(timeout=values.waiting_time(members["timeout"]))
    if "horizon" in members:
        launch = launch._replace(horizon=values.waiting_time(members["horizon"], may_be_zero=True))
    return launch


def program_key(node: Node) -> str:
    """Return the one key that names the program."""
    named = [key for key in PROGRAM_KEYS if key in node.value]
    direct = node.get("adapter") == "direct"
    if not named:
        hint = "add `app: module:factory`" if direct else "add `command:` or `shell:`"
        raise node.refusal("this scenario names no program", hint)
    member: Node = node.value[named[-1]]
    if len(named) > 1:
        raise member.key().refusal(f"both {named[0]} and {named[1]} name the program", "keep one")
    if direct != (named[0] == "app"):
        hint = "`app: module:factory` goes with `adapter: direct`, and only with it"
        raise member.key().refusal(f"{named[0]} does not fit this scenario's adapter", hint)
    if isinstance(member.value, str) and not member.value.strip():
        raise member.key().refusal(f"{named[0]} is empty", "name the program")
    return named[0]


def read_command(node: Node, folder: str) -> tuple[str, ...]:
    if isinstance(node.value, list):
        words = list(map(values.word, node.value))
    else:
        values.within(node, limits.COMMAND_CHARACTERS)
        if operator := re.search(_SHELL_OPERATOR, re.sub(_QUOTED, "_", node.value)):
            message = f"no shell reads a command, so {operator[1]} would be an argument"
            raise node.refusal(message, f"use `shell:`, or put {operator[1]} in quotes")
        try:
            words = shlex.split(_with_paths_kept(values.word(node)))
        except ValueError as error:
            message = f"this cannot be split into words: {str(error).lower()}"
            raise node.refusal(message, "give the words as a list") from None
    if not words or not words[0]:
        raise node.refusal("the command is empty", "name the program")
    return (_program(bind(words[0], {"here": folder}), node, folder), *words[1:])


def _with_paths_kept(command: str) -> str:
    """On Windows, a backslash that would escape nothing special is part of a path."""
    if sys.platform != "win32":
        return command
    return re.sub(f"({_PATH_BACKSLASH})|{_QUOTED}", lambda it: it[0] + (it[1] or ""), command)


def import_name(node: Node, form: str) -> str:
    if not re.fullmatch(r"[\w.]+:[\w.]+", node.value):
        raise node.refusal(f"expected {form}, not {mention(node.value)}")
    return str(node.value)


def _program(word: str, node: Node, folder: str) -> str:
    has_folder = "/" in word or (sys.platform == "win32" and "\\" in word)
    return _beside(word, node, folder) if has_folder and not is_late(word) else word


def _copied(node: Node, folder: str) -> str:
    values.text(node)
    path = _beside(values.early(node, folder), node, folder)
    if not os.path.exists(path):
        message = f"there is nothing to copy at {path}"
        raise node.refusal(message, "the path is relative to the scenario's file")
    return path


def _beside(path: str, node: Node, folder: str) -> str:
    """Resolve against the scenario's folder, or failing that against the defaults file's."""
    homes = (folder, os.path.dirname(node.place.file.path))
    paths = [os.path.abspath(os.path.join(home, path)) for home in homes]
    return next(filter(os.path.exists, paths), paths[0])
