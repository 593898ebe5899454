"""Fills in the templates, of which a user's folder may override any by name."""

import os
import traceback
from collections.abc import Iterable
from functools import cache, partial
from itertools import groupby
from typing import Any

import jinja2

from termverify.errors import InvalidFileError, Source, refusal
from termverify.report import text, wording
from termverify.report.ansi import Paint, plain
from termverify.report.escape import one_line, printable_throughout
from termverify.report.excerpt import excerpt, shortened
from termverify.resources import resource_folder
from termverify.storage import read_text
from termverify.verdict.results import Result, exit_status, went_wrong

_LARGEST_TEMPLATE = 16 * 1024 * 1024
_BUILT_IN = "builtin/"
_WORDING = (
    *("count", "count_status", "duration", "headline", "origin", "outcome", "place"),
    *("remarks", "shows_expected", "tally", "totals"),
)


class Renderer:
    """A mistake in a template is raised as InvalidFileError, with its file and line."""

    def __init__(self, templates: str | None, paint: Paint = plain) -> None:
        self._environment = _environment(templates, paint)

    def failure(self, result: Result, strict: bool) -> str:
        return self.render("failure.txt.j2", result=printable_throughout(result), strict=strict)

    def steps(self, result: Result) -> str:
        return self.render("steps.txt.j2", result=printable_throughout(result))

    def compile(self, name: str) -> None:
        try:
            self._environment.get_template(name)
        except jinja2.TemplateError as error:
            raise _mistake(name, error) from None

    def render(self, name: str, /, **values: Any) -> str:
        try:
            return self._environment.get_template(name).render(values, explain=self.failure)
        except InvalidFileError:
            raise
        except Exception as error:  # A template's expressions can raise anything.
            raise _mistake(name, error) from None


def _mistake(name: str, error: Exception) -> InvalidFileError:
    # Jinja puts the template's own file and line into the traceback.
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames if frame.filename.endswith(".j2")]
    file, line = places[-1] if places else (name, 0)
    source = Source(file, line or 0, text=_line_of(file, line or 0))
    return refusal(source, f"the template is broken: {type(error).__name__}: {error}")


def _line_of(path: str, number: int) -> str:
    lines = read_text(path, _LARGEST_TEMPLATE).split("\n") if number else []
    return "".join(lines[number - 1 : number])


def _load(templates: str | None, name: str) -> tuple[str, str, None] | None:
    paths = [os.path.join(resource_folder("templates"), name.removeprefix(_BUILT_IN))]
    if templates is not None and not name.startswith(_BUILT_IN):
        paths.insert(0, os.path.join(templates, name))
    for path in paths:
        if os.path.isfile(path):
            return read_text(path, _LARGEST_TEMPLATE), path, None
    return None


def _by_folder(paths: Iterable[str]) -> list[tuple[str, list[str]]]:
    groups = groupby(paths, os.path.dirname)
    return [(folder or ".", list(map(os.path.basename, group))) for folder, group in groups]


def _verbatim(templates: str | None, name: str) -> str:
    """Return a style sheet or script as it stands: its braces are not Jinja's."""
    found = _load(templates, name)
    if found is None:
        raise jinja2.TemplateNotFound(name)
    return found[0]


@cache
def _environment(templates: str | None, paint: Paint) -> jinja2.Environment:
    load = partial(_load, templates)
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(load),
        autoescape=jinja2.select_autoescape(("html", "html.j2", "xml", "xml.j2", "svg.j2")),
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update({name: getattr(wording, name) for name in _WORDING})
    environment.globals.update(
        exit_status=exit_status, went_wrong=went_wrong, verbatim=partial(_verbatim, templates)
    )
    environment.filters.update(
        abridged=text.abridged,
        boxed=partial(text.boxed, paint=paint),
        by_folder=_by_folder,
        diff_colored=partial(text.diff_colored, paint=paint),
        excerpt=partial(excerpt, paint=paint),
        one_line=one_line,
        paint=paint,
        shortened=shortened,
    )
    return environment
