"""The bugs in specs/findings, where any failure would count as the expected one."""

import json
import shutil

import pytest
from support import PROJECT, linux_only, needs, termverify

pytestmark = [linux_only, needs("dpkg-query")]
PROGRAMS = ("dialog", "fzf", "less", "nano", "ncdu")


def failures(path, tmp_path):
    """Return the place at which each scenario failed."""
    done = termverify("run", path, "--strict", "--report=json=r.json", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    results = json.loads((tmp_path / "r.json").read_bytes())["scenarios"]
    assert {result["status"] for result in results} == {"expected-failure"}
    return [result["failures"][0]["source"] for result in results]


@pytest.mark.parametrize("name", [pytest.param(name, marks=needs(name)) for name in PROGRAMS])
def test_each_fails_at_its_last_check(name, tmp_path):
    path = PROJECT / f"specs/findings/{name}.yaml"
    sources = failures(path, tmp_path)
    if any(source["file"].endswith("termverify.yaml") for source in sources):
        pytest.skip(f"platform: the bugs were seen in another build of {name}")
    last_checks = [each.rpartition("  - ")[2] for each in path.read_text().split("---\n")]
    assert [source["text"] for source in sources] == [
        "  - " + check.partition("\n")[0] for check in last_checks
    ]


@needs("less")
def test_a_build_without_the_bug_does_not_fail_the_suite(tmp_path):
    path = shutil.copytree(PROJECT / "specs/findings", tmp_path / "findings") / "less.yaml"
    path.write_text(path.read_text().replace('version: "', 'version: "0').replace("&?", "&1"))
    assert all(source["file"].endswith("termverify.yaml") for source in failures(path, tmp_path))
