"""Installed outside the checkout, the package runs a scenario and writes its reports."""

import os
import subprocess
import sys
import sysconfig

import pytest
from support import PROJECT, needs, posix_only, write

pytestmark = posix_only


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    # Without --wheel, it is built from the sdist, which is thereby tested too.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, PROJECT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (PROJECT / ".git").exists():
        pytest.skip("missing: a git checkout")
    return f"git+{PROJECT.as_uri()}"


@needs("git")
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_package_works(tmp_path, source):
    site, work = tmp_path / "site", tmp_path / "work"
    options = ("--no-deps", "--no-build-isolation", "--target", site)
    run(sys.executable, "-m", "pip", "install", *options, source(tmp_path))
    # -S leaves out the .pth file through which the checkout would be found.
    path = os.pathsep.join(
        [str(site), sysconfig.get_path("purelib"), sysconfig.get_path("platlib")]
    )
    command = (sys.executable, "-S", site / "bin" / "termverify")
    place = {"cwd": work, "env": os.environ | {"PYTHONPATH": path}}
    write(work / "specs/own.yaml", "{command: echo a, expect_failure: shown, steps: [expect: b]}")
    run(*command, "init", "starter", **place)
    reports = [
        f"--report={name}=out.{name}" for name in ("json", "junit", "html", "markdown", "tap")
    ]
    assert "1 expected failure" in run(*command, "run", "specs", "starter", "-v", *reports, **place)
    assert "<testsuite" in (work / "out.junit").read_text()
    assert "passed" in run(*command, "report", "out.json", **place)
    assert '"$schema"' in run(*command, "schema", **place)
