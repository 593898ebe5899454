"""Stores what a run leaves: its transcript and, after a failure, what helps to understand it."""

import os

from termverify.errors import RunError
from termverify.runner.options import Options
from termverify.sandbox.removal import remove_tree
from termverify.scenario.model import Scenario
from termverify.session import Session
from termverify.storage import digested_name, write_atomically
from termverify.transcript.codec import encode
from termverify.transcript.model import Transcript
from termverify.transcript.occurrences import spellings
from termverify.verdict.results import Failure, Notice, Result


class Evidence:
    def __init__(self, scenario: Scenario, session: Session, transcript: Transcript) -> None:
        self._session = session
        self._secrets = scenario.secrets
        self._redactor = session.redactor(scenario.secrets)
        self._transcript = transcript
        stem = os.path.splitext(os.path.basename(scenario.file))[0]
        words = self._redactor.hide(f"{stem} {scenario.name}")
        self._name = digested_name(words, f"{scenario.file}\n{scenario.name}")

    def store(self, result: Result, options: Options) -> Result:
        """Return the result with the paths of its evidence."""
        paths: list[str] = []
        try:
            encoded = encode(self._redactor.redact(self._transcript))
            if options.transcripts:
                paths.append(_write(options.transcripts, f"{self._name}.jsonl", encoded))
            if options.artifacts and result.status not in ("passed", "expected-failure"):
                folder = os.path.join(options.artifacts, self._name)
                paths += self._artifacts(folder, result, encoded, options.templates)
        except RunError as error:
            if result.status in ("passed", "expected-failure"):
                result = result._replace(status="error", failures=(Failure(str(error)),))
            else:
                result = result._replace(warnings=(*result.warnings, Notice(str(error))))
        return result._replace(artifacts=tuple(paths))

    def _artifacts(
        self, folder: str, result: Result, encoded: bytes, templates: str | None
    ) -> list[str]:
        from termverify.report.rendering import render_svg
        from termverify.report.screens import render_text

        paths = [_write(folder, "transcript.jsonl", encoded)]
        if recording := self._session.recordings.get("main"):
            paths.append(_write(folder, "run.cast", recording.asciicast(self._redactor)))
        if screen := result.failures[0].screen:
            screen = screen._replace(frame=self._redactor.hide_frame(screen.frame))
            paths.append(_write(folder, "screen.txt", render_text(screen)))
            paths.append(_write(folder, "screen.svg", render_svg(screen, templates)))
        files = os.path.join(folder, "files")
        remove_tree(files)
        self._session.workspace.save(files)
        if self._secrets:
            self._hide_secrets_in(files)
        return [*paths, files]

    def _hide_secrets_in(self, top: str) -> None:
        written = {spelling for secret in self._secrets for spelling in spellings(secret).values()}
        for folder, inner, names in os.walk(top, topdown=False):
            for name in (*names, *inner):
                path = os.path.join(folder, name)
                if os.path.islink(path):
                    if self._redactor.hide(target := os.readlink(path)) != target:
                        os.unlink(path)
                        continue
                elif name in names:
                    _blot_out(path, sorted(written, key=len, reverse=True))
                if (hidden := self._redactor.hide(name)) != name:
                    os.rename(path, os.path.join(folder, digested_name(hidden, name)))


def _blot_out(path: str, secrets: list[str]) -> None:
    with open(path, "rb") as file:
        original = data = file.read()
    for secret in secrets:
        for encoding in ("utf-8", "utf-16-le"):
            stars = ("*" * len(secret)).encode(encoding)
            data = data.replace(secret.encode(encoding, "replace"), stars)
    if data != original:
        write_atomically(path, data)


def _write(folder: str, name: str, content: bytes | str) -> str:
    path = os.path.join(folder, name)
    write_atomically(path, content)
    return path
