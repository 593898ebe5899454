"""The Test Anything Protocol, version 13."""

from termverify.report.escape import inert, printable_throughout
from termverify.report.rendering import Renderer
from termverify.verdict.results import Suite


def render(suite: Suite, templates: str | None) -> str:
    text = Renderer(templates).render("report.tap.j2", suite=printable_throughout(suite))
    # TAP is usually printed into a CI server's log.
    return inert(text)
