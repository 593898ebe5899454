"""Workers share the reading of a large suite, and nobody can tell."""

import pytest
from support import linux_only, termverify, write

from termverify.errors import InvalidFileError, RunError
from termverify.runner.shared_loading import load_with
from termverify.runner.workers.pool import Pool
from termverify.scenario.loading import Part, load

PADDING = f"# {'.' * 98}\n" * 300


class WatchedPool(Pool):
    def run(self, jobs):
        self.answers = dict(super().run(jobs))
        return self.answers.items()


@pytest.fixture
def suite(tmp_path):
    write(tmp_path / "termverify.yaml", f"files: {{long.txt: {'x' * 5000}}}\ntags: shared\n")
    for number in range(12):
        runs = list(range(number * 20 + 1))
        text = f"command: cat\nmatrix: {{n: {runs}}}\nsteps:\n- expect: ${{{{ n }}}}\n"
        write(tmp_path / f"folder{number % 3}" / f"{number}.yaml", PADDING + text)
    return tmp_path


def test_the_scenarios_are_the_same_and_in_order(suite):
    with WatchedPool(2) as pool:
        shared = load_with(pool, [str(suite)])
    assert [type(answer) for answer in pool.answers.values()] == [Part] * 8
    assert len(shared) == 1332
    assert list(shared) == list(load([str(suite)]))


def test_the_problems_are_the_same_and_each_is_told_once(suite):
    write(suite / "folder1" / "termverify.yaml", "timeot: 1s\n")
    write(suite / "folder0" / "3.yaml", PADDING + "command: cat\nsteps: [expct: a]\n")
    write(suite / "folder2" / "8.yaml", PADDING + "command: [\n")
    paths = [str(suite), str(suite / "absent.yaml")]
    with pytest.raises(InvalidFileError) as alone:
        load(paths)
    with WatchedPool(2) as pool, pytest.raises(InvalidFileError) as shared:
        load_with(pool, paths)
    assert len(pool.answers) > 1
    assert len(alone.value.problems) == 4
    assert shared.value.problems == alone.value.problems


def test_the_files_of_a_worker_that_died_are_not_lost(suite):
    class Dying(WatchedPool):
        def run(self, jobs):
            return (dict(super().run(jobs)) | {3: RunError("died")}).items()

    with Dying(2) as pool:
        assert list(load_with(pool, [str(suite)])) == list(load([str(suite)]))


@linux_only
def test_a_scenario_on_standard_input_is_not_lost(suite):
    failing = "{name: piped, command: echo a, steps: [expect: b]}"
    done = termverify("run", suite, "/dev/stdin", "-j2", "-k", "piped", input=failing, cwd=suite)
    assert (done.returncode, "1 failed" in done.stdout) == (1, True), done.stderr
