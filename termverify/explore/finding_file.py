"""A finding as a scenario that means the same in any folder."""

import contextlib
import os

from termverify.explore.faults import Fault, Subject, Suspicion
from termverify.explore.steps import spelt, written_without_snapshot
from termverify.launch import Constraints, Launch
from termverify.scenario.model import Scenario
from termverify.scenario.variables import late, map_text, replace_all, unbind
from termverify.scenario.writing import to_yaml
from termverify.storage import digested_name, write_atomically
from termverify.transcript.observation import Json
from termverify.transcript.redaction import Redactor

REPEATS = 10
"""The pairs of runs that a finding of `deterministic` compares."""


def name_of(scenario: Scenario, fault: Fault) -> str:
    return f"{scenario.name}: {fault.title}" + (f", after {fault.cause}" if fault.cause else "")


def path_of(scenario: Scenario, fault: Fault, folder: str) -> str:
    name = Redactor(scenario.secrets, {}).hide(name_of(scenario, fault))
    return os.path.join(folder, digested_name(name, f"{scenario.file}\n{name}") + ".yaml")


def write(subject: Subject, found: Suspicion, path: str, settling: bool = False) -> None:
    fault = found.fault
    scenario = (subject.second() if fault.in_second else subject).scenario
    steps = [
        *map(written_without_snapshot, subject.exploration.prefix),
        *spelt(found.trail, settling),
        *fault.closing,
    ]
    data = {"name": name_of(scenario, fault)} | _launch(scenario.launch)
    data |= _present({"mask": list(scenario.masks), "secrets": list(scenario.secrets)})
    data = unbind(data) | {"steps": steps}
    if fault.kind == "deterministic":
        data["explore"] = {
            "properties": ["deterministic"],
            "allow_exit": list(subject.exploration.allow_exit),
            "length": 0,
            "runs": REPEATS,
        }
    write_atomically(path, to_yaml(_without_secrets(data, scenario)))


def remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def secret_variables(scenario: Scenario) -> dict[str, str]:
    """Return the variable that stands for each secret: the host's own, or else a new one."""
    holders = sorted(os.environ, key=lambda name: (f"env.{name}" not in scenario.text, name))
    variables = {}
    for number, secret in enumerate(scenario.secrets, 1):
        names = (name for name in holders if os.environ[name] == secret and name.isidentifier())
        variables[secret] = next(names, f"TERMVERIFY_SECRET_{number}")
    return variables


def _without_secrets(data: dict[str, Json], scenario: Scenario) -> dict[str, Json]:
    references = {
        unbind(secret): unbind(late(f"env.{name}").text)
        for secret, name in secret_variables(scenario).items()
    }

    def replaced(text: str) -> str:
        return replace_all(text, references)

    return {name: map_text(value, replaced) for name, value in data.items()}


def _launch(launch: Launch) -> dict[str, Json]:
    def from_here(path: str) -> str:
        inside = path.startswith(launch.folder + os.sep)
        return late("here").text + path.removeprefix(launch.folder) if inside else path

    usual = Launch()
    return _present(
        {
            "here": launch.folder,
            "inherit": False,
            "adapter": launch.adapter if launch.adapter != usual.adapter else None,
            "command": list(map(from_here, launch.command)),
            "shell": launch.shell,
            "app": launch.app,
            "stdin": launch.stdin,
            "env": dict(launch.env),
            "pass_env": list(launch.pass_env),
            "files": dict(launch.files),
            "copy": list(map(from_here, launch.copy)),
            "setup": list(launch.setup),
            "constraints": _constraints(launch.constraints),
            "require": dict(launch.require),
            "ready": launch.ready if launch.ready != usual.ready else None,
            "timeout": _duration(launch.timeout) if launch.timeout != usual.timeout else None,
            "horizon": _duration(launch.horizon) if launch.horizon != usual.horizon else None,
        }
    )


def _constraints(given: Constraints) -> dict[str, Json]:
    usual = _spelt_constraints(Constraints())
    return {
        name: value for name, value in _spelt_constraints(given).items() if value != usual[name]
    }


def _spelt_constraints(given: Constraints) -> dict[str, Json]:
    from datetime import UTC, datetime, timedelta

    clock = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=given.clock_ms or 0)
    return {
        "terminal": f"{given.columns}x{given.rows}",
        "seed": given.seed,
        "clock": None if given.clock_ms is None else clock.isoformat(),
        "locale": given.locale,
        "timezone": given.timezone,
        "filesystem": {"writable": list(given.writable)} if given.writable else given.filesystem,
        "network": {"allow": given.peers()} if given.network == "allow-list" else given.network,
    }


def _duration(seconds: float) -> str:
    return f"{seconds:.0f}s" if seconds % 1 == 0 else f"{max(1, round(seconds * 1000))}ms"


def _present(members: dict[str, Json]) -> dict[str, Json]:
    return {name: value for name, value in members.items() if value not in (None, [], {})}
