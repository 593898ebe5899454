"""Annotations, which GitHub Actions shows on the lines of a pull request."""

import os
from collections.abc import Iterator

from termverify.errors import Source
from termverify.report.escape import printable
from termverify.report.text import shortened
from termverify.report.wording import headline, origin, statement
from termverify.verdict.results import Result, went_wrong

_LONGEST_MESSAGE = 4000


def is_listening() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def annotations(result: Result, strict: bool) -> Iterator[str]:
    if went_wrong(result, strict):
        for failure in result.failures:
            after = failure.after and f"after {failure.after}"
            lines = (statement(failure), after, failure.activity, *failure.hints)
            message = "\n".join(filter(None, lines))
            yield annotation("error", failure.source or origin(result), result.name, message)
        if not result.failures:
            yield annotation("error", origin(result), result.name, headline(result, strict))
    for warning in result.warnings:
        yield annotation("warning", warning.source or origin(result), result.name, warning.message)


def annotation(level: str, source: Source, title: str, message: str) -> str:
    """Word a command for the console, without its leading `::`."""
    properties = {
        "file": _from_workspace(source.file),
        "line": source.line,
        "col": source.column,
        "title": title,
    }
    listed = ",".join(
        f"{name}={_escape(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"{level} {listed}::{_escape(message)}"


def _escape(text: str) -> str:
    text = printable(shortened(text, _LONGEST_MESSAGE))
    return text.replace("%", "%25").replace("\n", "%0A")


def _from_workspace(path: str) -> str:
    """GitHub looks for the file from the repository's root, wherever the step runs."""
    root = os.path.join(os.path.abspath(os.environ.get("GITHUB_WORKSPACE") or "."), "")
    whole = os.path.abspath(path)
    return (whole.removeprefix(root) if whole.startswith(root) else path).replace(os.sep, "/")
