"""Markdown for a CI job's summary."""

import re

from termverify.report.escape import inert, one_line, printable_throughout
from termverify.report.excerpt import shortened
from termverify.report.rendering import Renderer
from termverify.verdict.results import Suite

# GitHub drops a summary of more than 1 MiB. The margin is for what the step adds itself.
LARGEST_SUMMARY = 1_000_000
_LONGEST_LIST = 1000
_LONGEST_SPAN = 300


def render(suite: Suite, templates: str | None) -> str:
    """Shorten the lists until the summary fits. The totals always stand."""
    suite, renderer, limit = printable_throughout(suite), Renderer(templates), _LONGEST_LIST
    while True:
        text = renderer.render("report.md.j2", suite=suite, limit=limit, code=_code, block=_block)
        text = inert(text)
        if len(text.encode()) <= LARGEST_SUMMARY or not limit:
            return text
        limit //= 2


def _code(text: str) -> str:
    """Only in code does GitHub leave addresses, @names and :emoji: as they are."""
    text = one_line(shortened(text, _LONGEST_SPAN))
    fence = _fence(text, 1)
    padding = " " if "`" in text or not text else ""
    return fence + padding + text + padding + fence


def _block(text: str) -> str:
    fence = _fence(text, 3)
    return f"{fence}text\n{text.rstrip()}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
