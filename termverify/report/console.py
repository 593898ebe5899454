"""What a run prints. Only failures and verbose steps load the templates."""

from collections.abc import Iterable, Sequence
from typing import TextIO

from termverify.errors import InvalidFileError, Problem, Source, TermVerifyError
from termverify.report import github, wording
from termverify.report.escape import one_line, printable
from termverify.report.excerpt import excerpt
from termverify.report.output import Output
from termverify.verdict.results import Result, Suite, exit_status, went_wrong

_BAR_CELLS = 20
_LABELS = {"passed": "passed", "skipped": "skip", "expected-failure": "xfail"}


def print_error(error: TermVerifyError, stream: TextIO) -> None:
    if isinstance(error, InvalidFileError):
        _print_problems(error.problems, stream)
    else:
        output = Output(stream)
        output.say(f"{output.paint('termverify:', 'bad')} {printable(str(error))}")


def _print_problems(problems: Iterable[Problem], stream: TextIO) -> None:
    output, listed = Output(stream), list(problems)
    for source, message, hint in listed:
        output.say(f"{output.paint(one_line(f'{source}:'), 'strong')} {printable(message)}")
        if source.text:
            output.say(excerpt(source, paint=output.paint))
        if hint:
            output.say(f"  {output.paint('hint:', 'warn')} {printable(hint)}")
        if github.is_listening():
            text = f"{message}\n{hint}".rstrip()
            output.command(github.annotation("error", source, "invalid file", text))
        output.gap()
    files = wording.count(len({problem.source.file for problem in listed}), "file")
    output.say(output.paint(f"{wording.count(len(listed), 'problem')} in {files}", "bad"))


def bar(done: int, total: int) -> str:
    """`█████░░░░░░░░░░░░░░░ 6/24`."""
    filled = min(_BAR_CELLS * done // max(total, 1), _BAR_CELLS)
    return f"{'█' * filled}{'░' * (_BAR_CELLS - filled)} {done}/{total}"


class Console:
    """Prints each result as it arrives, and then the summary."""

    def __init__(
        self,
        stream: TextIO,
        *,
        total: int,
        verbose: bool = False,
        strict: bool = False,
        slowest: int = 0,
        templates: str | None = None,
    ) -> None:
        self._output = Output(stream)
        self._say, self._paint = self._output.say, self._output.paint
        self._total, self._done, self._wrong = total, 0, 0
        self._verbose, self._strict, self._slowest = verbose, strict, slowest
        self._templates = templates
        self._show_count()

    def add(self, result: Result) -> None:
        wrong = went_wrong(result, self._strict)
        self._done += 1
        self._wrong += wrong
        if not wrong:
            label = f"{_LABELS[result.status]:6}"
            role = "good" if result.status == "passed" else "warn"
            took = self._paint(wording.duration(result.duration_ms), "faint")
            self._say(f"{self._paint(label, role)} {_title(result)}  {took}")
        if wrong or (self._verbose and result.steps):
            if wrong:
                self._output.gap()
            self._say(self._rendered(result, wrong))
        if github.is_listening():
            for line in github.annotations(result, self._strict):
                self._output.command(line)
        self._show_count()

    def progress(self, text: str) -> None:
        """Set the live status line. A pipe gets none."""
        self._output.status(text)

    def finish(self, suite: Suite) -> None:
        self.progress("")
        sections = {
            "slowest": self._slowest_lines(suite.results),
            "skipped": _skip_lines(suite.results),
            "warnings": self._warning_lines(suite.results),
            "did not pass": self._wrong_lines(suite),
        }
        for heading, lines in sections.items():
            if lines:
                self._output.gap()
                self._say("\n".join([self._paint(f"{heading}:", "strong"), *lines]))
        self._output.gap()
        for remark in wording.remarks(suite):
            self._say(f"{self._paint('note:', 'warn')} {printable(remark)}")
        self._say(self._paint(wording.totals(suite), "bad" if exit_status(suite) else "good"))

    def _show_count(self) -> None:
        if self._output.lively and self._total:
            wrong = f", {self._wrong} did not pass" if self._wrong else ""
            self.progress(bar(self._done, self._total) + wrong)

    def _rendered(self, result: Result, wrong: bool) -> str:
        from termverify.report.rendering import Renderer

        try:
            renderer = Renderer(self._templates, self._paint)
            parts = [renderer.failure(result, self._strict)] if wrong else []
            if self._verbose and result.steps:
                parts.append(renderer.steps(result))
        except InvalidFileError as error:
            if self._templates is None:
                raise
            # A mistake in a template must not hide the failure that it was to show.
            self._say(f"{self._paint('termverify:', 'bad')} {printable(str(error))}")
            self._templates = None
            return self._rendered(result, wrong)
        return "\n".join(parts)

    def _slowest_lines(self, results: Sequence[Result]) -> list[str]:
        slowest = sorted(results, key=lambda result: -result.duration_ms)[: self._slowest]
        return [f"{wording.duration(each.duration_ms):>10}  {_title(each)}" for each in slowest]

    def _warning_lines(self, results: Sequence[Result]) -> list[str]:
        lines = []
        for result in results:
            for message, source in result.warnings:
                lines.append(f"  {_title(result, source)}")
                if source and source.text:
                    lines.append(excerpt(source, message, self._paint, "warn"))
                else:
                    lines.append(f"    {self._paint(one_line(message), 'warn')}")
        return lines

    def _wrong_lines(self, suite: Suite) -> list[str]:
        return [
            f"  {_title(result, wording.origin(result))}: "
            + self._paint(wording.headline(result, suite.strict), "removed")
            for result in suite.results
            if went_wrong(result, suite.strict)
        ]


def _skip_lines(results: Sequence[Result]) -> list[str]:
    return [
        f"  {_title(result)}: {one_line(result.reason)}"
        for result in results
        if result.status == "skipped"
    ]


def _title(result: Result, source: Source | None = None) -> str:
    return f"{wording.place(source or Source(result.file, result.line))}  {one_line(result.name)}"
