import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from support import termverify, write


class Project:
    """A folder with the fixtures, in which scenarios are explored and bugs are fixed."""

    def __init__(self, folder):
        self.folder = folder / "project"
        shutil.copytree(Path(__file__).parent / "fixtures", self.folder)

    def command(self, *words):
        return [sys.executable, "-S", "${{ here }}/counter.py", *words]

    def counter(self, *words, explore=None, **keys):
        section = {"keys": ["+", "-", "x"], "length": 16} | (explore or {})
        steps = [{"expect": "count 0"}]
        return {"command": self.command(*words), "steps": steps, "explore": section} | keys

    def stack(self, name, explore=None, **keys):
        section = {"keys": ["+", "-", "x"]} | (explore or {})
        return {"adapter": "direct", "app": f"stack:{name}", "explore": section} | keys

    def save(self, scenario):
        return write(self.folder / "case.yaml", yaml.safe_dump(scenario))

    def explore(self, scenario, *arguments, seeds=("--seed", 1, "--runs", 6), **options):
        self.save(scenario)
        flags = ("-j1", "--out", "found", "--report", "json=result.json", *seeds, *arguments)
        done = termverify("explore", "case.yaml", *flags, cwd=self.folder, **options)
        report = self.folder / "result.json"
        done.results = json.loads(report.read_bytes())["scenarios"] if report.exists() else []
        done.files = sorted(self.folder.glob("found/*"))
        return done

    def fix(self):
        (self.folder / "fixed").touch()

    def assert_fails_until_fixed(self, file, command="run", **options):
        elsewhere = self.folder.parent / "elsewhere"
        write(elsewhere / "termverify.yaml", "skip: these defaults must not apply")
        moved = shutil.copy(file, elsewhere)
        assert termverify(command, moved, cwd=elsewhere, **options).returncode == 1
        self.fix()
        done = termverify(command, moved, cwd=elsewhere, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "1 passed" in done.stdout


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
