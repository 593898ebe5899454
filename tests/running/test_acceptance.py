"""Scenarios with known outcomes, and the gallery."""

import json
import os
import sys

import pytest
from support import PROJECT, linux_only, needs, termverify

pytestmark = linux_only
CASES = PROJECT / "tests" / "acceptance"
PROGRAMS = needs("vim", "less", "fzf", "dialog", "sqlite3", "htop", "nano", "faketime")
GALLERY_PROGRAMS = needs(
    "tmux", "zsh", "fish", "tig", "git", "micro", "hexyl", "node", "ncdu", "ranger"
)


def outcome(tmp_path, *arguments):
    report = tmp_path / "result.json"
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    done = termverify(
        "run", *arguments, "--report", f"json={report}", cwd=tmp_path, env={"PATH": path}
    )
    return done, json.loads(report.read_bytes())["scenarios"]


@PROGRAMS
@pytest.mark.parametrize("folder", sorted(CASES.glob("*/pass")), ids=lambda path: path.parent.name)
def test_what_must_pass_passes(tmp_path, folder):
    done, results = outcome(tmp_path, folder)
    assert (done.returncode, {result["status"] for result in results}) == (0, {"passed"}), (
        done.stdout
    )


@pytest.mark.parametrize("folder", sorted(CASES.glob("*/fail")), ids=lambda path: path.parent.name)
def test_what_must_fail_fails(tmp_path, folder):
    done, results = outcome(tmp_path, folder, "-j", "4")
    assert (done.returncode, {result["status"] for result in results}) == (1, {"failed"}), (
        done.stdout
    )


@pytest.mark.parametrize(("folder", "status"), [("pass", "passed"), ("fail", "failed")])
def test_storing_transcripts_changes_no_verdict(tmp_path, folder, status):
    done, results = outcome(tmp_path, CASES / "verdicts" / folder, "-j", "4", "--transcripts", "t")
    assert {result["status"] for result in results} == {status}, done.stdout


def test_what_proves_nothing_does_not_pass_strictly(tmp_path):
    _, results = outcome(tmp_path, CASES / "verdicts" / "warn", "-j", "4")
    fine = ("passed", "expected-failure")
    assert len(results) == 9
    assert not [each["name"] for each in results if each["status"] in fine and not each["warnings"]]


@pytest.mark.parametrize(
    "file", sorted(CASES.glob("commands/invalid/*")), ids=lambda path: path.stem
)
def test_steps_that_cannot_work_are_refused_with_their_place(tmp_path, file):
    done = termverify("run", file, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"{file}:3:" in done.stderr


def test_every_invalid_file_is_listed_and_nothing_runs(tmp_path):
    done = termverify("run", CASES / "run" / "invalid", CASES / "run" / "pass", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    for file in (CASES / "run" / "invalid").iterdir():
        assert f"{file}:" in done.stderr
    assert done.stderr.count("hint:") == 10


@PROGRAMS
@GALLERY_PROGRAMS
@pytest.mark.parametrize(
    ("ready", "endings"), [("auto", {"idle", "settled"}), ("poll", {"polled"})]
)
def test_the_gallery_passes_with_no_warning_or_skip(tmp_path, ready, endings):
    done, results = outcome(tmp_path, PROJECT / "specs", "--strict", "--ready", ready)
    assert done.returncode == 0, done.stdout
    seen = {step["ended"] for result in results for step in result["steps"]}
    assert seen & {"idle", "settled", "polled"} == endings
