"""Snapshots as users meet them, and the store against one rebuilt from disk."""

import os

import campaign
import pytest
from support import fails, passes, posix_only, run_yaml, write

from termverify.plan import compile_steps
from termverify.runner import snapshots
from termverify.scenario.loading import load
from termverify.storage import safe_name
from termverify.transcript.model import Exchange, Transcript
from termverify.transcript.observation import Frame, Observation
from termverify.transcript.redaction import Redactor

STORED = "__snapshots__/case/greets/first.txt"


def greeting(line="hello", keys="", snapshot="first"):
    return f'name: greets\nshell: printf "{line}"\n{keys}\nsteps:\n- snapshot: {snapshot}\n'


@posix_only
def test_only_update_writes_and_a_change_fails_with_a_diff(tmp_path):
    missing = fails(tmp_path, greeting())
    assert "does not exist" in missing
    assert "@@ -0,0 +1 @@\n    +hello\n" in missing
    assert not (tmp_path / STORED).exists()
    passes(tmp_path, greeting(), "--update")
    assert (tmp_path / STORED).read_text() == "hello\n"
    printed = fails(tmp_path, greeting("goodbye"))
    assert "-hello" in printed
    assert "+goodbye" in printed
    (tmp_path / STORED).write_bytes(b"\xef\xbb\xbfhello\r\n")
    passes(tmp_path, greeting())


@posix_only
def test_a_run_that_fails_writes_nothing(tmp_path):
    fails(tmp_path, greeting() + "- expect: other\n", "--update")
    run_yaml(tmp_path, greeting(keys="expect_failure: known"), "--update")
    assert not (tmp_path / "__snapshots__").exists()


@posix_only
def test_masks_secrets_and_the_root_stay_out(tmp_path):
    keys = "mask: 'pid \\d+'\nsecrets: hunter2\nconstraints: {terminal: 20x9}"
    scenario = greeting("pid $$\\nhunter2\\n$PWD/x", keys)
    passes(tmp_path, scenario, "--update")
    assert (tmp_path / STORED).read_text().replace("\n", "") == "<masked><secret:1><root>/x"
    passes(tmp_path, scenario)


@posix_only
def test_styles_count_only_when_asked_for(tmp_path):
    styled = "{name: first, styles: true}"
    passes(tmp_path, greeting("a \\033[1;31mhot", snapshot=styled), "--update")
    assert (tmp_path / STORED).read_text() == 'a hot\n--- styles ---\n1:3 "hot" fg red, bold\n'
    assert "fg blue" in fails(tmp_path, greeting("a \\033[1;34mhot", snapshot=styled))


@posix_only
def test_unused_snapshots_are_listed_and_kept_and_filtered_ones_are_not_unused(tmp_path):
    both = greeting() + "---\n" + greeting().replace("greets", "other")
    passes(tmp_path, both, "--update")
    assert "unused" not in passes(tmp_path, both, "-k", "other", "--update").stdout
    assert (
        f"unused snapshot: {STORED}"
        in passes(tmp_path, both.replace("greets", "new"), "--update").stdout
    )
    assert (tmp_path / STORED).exists()


def test_any_name_gives_a_safe_and_distinct_path():
    names = [
        "a b",
        "a-b",
        "A b",
        "a/b",
        "a\\b",
        "a:b",
        "..",
        ".",
        "a.",
        "con",
        "nul.x",
        "界",
        "海",
        "",
        " ",
    ]
    names += ["x" * 300, "x" * 301, safe_name("A b")]
    safe = [safe_name(name) for name in names]
    assert len({name.casefold() for name in safe}) == len(names)
    assert safe[:3] == ["a b", "a-b", "a-b--" + safe[2][-10:]]
    assert safe_name("Main Menu") == "main-menu--35f9896e94"
    for name in safe:
        assert len(name) <= 100
        assert name.strip(". ") == name
        assert not set(name) & set('/\\:*?"<>|')
        assert name.partition(".")[0] not in ("con", "nul")


class Store:
    """Drives the store, beside a model of what it must hold."""

    NAMES = ("menu", "Menu", "a/b", "con")
    SCREENS = (("a",), ("a", "", "b"), ("", "界 é"), ("",))

    def __init__(self, folder):
        self.folder, self.model, self.in_use = folder, {}, set()

    def scenario(self, names):
        steps = ", ".join(f"snapshot: '{name}'" for name in names)
        path = write(
            self.folder / "case.yaml", f"{{command: cat, steps: [{steps or 'expect: a'}]}}"
        )
        return load([str(path)])[0]

    def check(self, name, updating=False):
        steps = snapshots.with_stored(self.scenario([name]), Redactor([], {}), updating)
        return compile_steps(steps, 1)

    def update(self, name, lines):
        exchange = Exchange(None, Observation(Frame(lines, 10, len(lines))))
        changed = snapshots.update(
            self.check(name, True), Transcript("", *[None] * 3, (exchange,), None)
        )
        assert bool(changed) == (self.model.get(name) != lines)
        self.model[name] = lines

    def path(self, name):
        return snapshots.path_of(self.scenario([name]), name)

    def resave(self, name, lines):
        if name in self.model:
            with open(self.path(name), "wb") as file:
                file.write("\r\n".join(self.model[name]).encode("utf-16"))

    def delete(self, name, lines):
        if self.model.pop(name, None):
            os.unlink(self.path(name))

    def toggle_use(self, name, lines):
        self.in_use ^= {name}

    def verify(self, name, lines):
        (check,) = self.check(name)[0].checks
        assert check.holds(Observation(Frame(lines, 10, len(lines)))) == (
            self.model.get(name) == lines
        )
        expected = sorted(self.path(name) for name in self.model.keys() - self.in_use)
        assert snapshots.unused([str(self.folder)], [self.scenario(self.in_use)]) == expected


@pytest.mark.parametrize("seed", campaign.SEEDS)
def test_the_store_equals_one_rebuilt_from_disk(tmp_path, seed):
    for number, (rng, length) in enumerate(campaign.sequences(seed)):
        store = Store(tmp_path / str(number))
        operations = (store.update, store.resave, store.toggle_use, store.delete, store.update)
        for operation in operations:
            operation("menu", ("a", "", "b"))
            store.verify("menu", ("a", "", "b"))
        assert (store.folder / "__snapshots__/case/case/menu.txt").read_bytes() == b"a\n\nb\n"
        for _ in range(length):
            name = rng.choice(Store.NAMES)
            rng.choice(operations)(name, rng.choice(Store.SCREENS))
            store.verify(name, rng.choice(Store.SCREENS))
