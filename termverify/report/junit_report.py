"""JUnit XML, with a test suite for each file."""

from termverify.report.escape import printable_throughout
from termverify.report.rendering import Renderer
from termverify.verdict.results import Result, Suite


def render(suite: Suite, templates: str | None) -> str:
    suite = printable_throughout(suite)
    files: dict[str, list[Result]] = {}
    for result in suite.results:
        files.setdefault(result.file, []).append(result)
    return Renderer(templates).render("junit.xml.j2", suite=suite, files=files)
