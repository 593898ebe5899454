"""The report files that a run can write. Each format's code is loaded only when it is asked for."""

import argparse
import os
from collections.abc import Iterable
from importlib import import_module

from termverify.errors import InvalidFileError, RunError, UsageError
from termverify.storage import write_atomically
from termverify.verdict.results import Suite

# Each is a module of this package, named with `_report`, that has render(suite, templates).
FORMATS = ("json", "junit", "html", "markdown", "tap")
SHOWS_STEPS = frozenset({"html", "json"})
"""The formats that need each step's screen, with its styles, and the scenario's YAML."""


def parse_request(text: str) -> tuple[str, str]:
    """Split `FORMAT=PATH`, as the `type` of an option."""
    name, _, path = text.partition("=")
    if name in FORMATS and path:
        return name, path
    formats = ", ".join(FORMATS)
    if path:
        raise argparse.ArgumentTypeError(f"{name!r} is no format; the formats are {formats}")
    raise argparse.ArgumentTypeError(
        f"{text!r} should be FORMAT=PATH, such as html=report.html; the formats are {formats}"
    )


def show_steps(requests: Iterable[tuple[str, str]]) -> bool:
    return any(name in SHOWS_STEPS for name, _ in requests)


def check_templates(folder: str | None) -> None:
    """Refuse a folder that is missing or holds a template that cannot be parsed."""
    if folder is None:
        return
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise UsageError(f"--templates needs a folder: {folder}: {error.strerror}") from None
    from termverify.report.rendering import Renderer

    for name in names:
        if name.endswith(".j2") and not name.startswith("."):
            Renderer(folder).compile(name)


def render(name: str, suite: Suite, templates: str | None = None) -> str:
    text: str = import_module(f"termverify.report.{name}_report").render(suite, templates)
    return text


def write_reports(
    suite: Suite, requests: Iterable[tuple[str, str]], templates: str | None = None
) -> None:
    """Write every report that can be written, and then raise RunError for any that could not."""
    errors = []
    for name, path in requests:
        try:
            shown = _linked_from(os.path.dirname(path), suite) if name == "html" else suite
            write_atomically(path, render(name, shown, templates))
        except (InvalidFileError, RunError) as error:
            errors.append(f"no {name} report at {path}: {error}")
    if errors:
        raise RunError("\n".join(errors))


def _linked_from(folder: str, suite: Suite) -> Suite:
    """Give artifacts the paths by which a page in `folder` can link to them."""

    def relative(path: str) -> str:
        try:
            return os.path.relpath(path, folder or ".").replace(os.sep, "/")
        except ValueError:  # It is on another drive.
            return path

    results = (it._replace(artifacts=tuple(map(relative, it.artifacts))) for it in suite.results)
    return suite._replace(results=tuple(results))
