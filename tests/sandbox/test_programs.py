import os

import pytest
from support import posix_only, write

from termverify.errors import RunError
from termverify.sandbox.programs import find_program

pytestmark = posix_only


def script(path):
    write(path, "#!/bin/sh\necho $0").chmod(0o755)
    return str(path)


def test_the_first_executable_file_on_the_path_wins(tmp_path):
    (tmp_path / "a/tool").mkdir(parents=True)
    write(tmp_path / "b/tool", "")
    wanted, _ = script(tmp_path / "c/tool"), script(tmp_path / "d/tool")
    path = os.pathsep.join(str(tmp_path / name) for name in "abcd")
    assert find_program("tool", path) == find_program(wanted, "") == wanted
    assert find_program("other", path) is None
    assert find_program("nul\0", path) is None


def test_windows_tries_the_endings_of_pathext(tmp_path, monkeypatch):
    wanted, _ = script(tmp_path / "tool.cmd"), script(tmp_path / "tool")
    monkeypatch.setattr("termverify.system.host.WINDOWS", True)
    monkeypatch.setenv("PATHEXT", ".EXE;.CMD")
    assert find_program("tool", f'"{tmp_path}"') == wanted
    assert find_program("tool.cmd", str(tmp_path)) == wanted


def test_the_runs_own_path_is_searched_from_the_root(box):
    made = box(env=(("PATH", "bin"),), files=(("bin/tool", "#!/bin/sh\necho $0 $1"),))
    assert made.run("tool", "x") == f"{made.workspace.root}/bin/tool x"


def test_a_relative_entry_of_the_hosts_path_keeps_its_meaning(box, tmp_path, monkeypatch):
    wanted = script(tmp_path / "bin/tool")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "bin::/bin")
    made = box(command=("tool",))
    assert made.run("tool") == wanted
    assert made.shell("command -v tool") == wanted


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("greeeter", "not on the run's PATH; did you mean greeter?"),
        ("{here}/bin/greeeter", "no such file; did you mean greeter?"),
        ("plain", "bin/plain is not executable"),
        ("{here}/bin/plain", "it is not executable"),
        ("{here}/bin", "it is a folder"),
        ("{here}/made.sh", "write ${{ root }}/made.sh"),
        ("made.sh", "write ${{ root }}/made.sh"),
        ("beside", "write ./beside"),
        ("A=1", "use `shell`"),
        ("", "the command is empty"),
        ("a\0", "NUL"),
    ],
)
def test_a_program_that_cannot_start_gets_its_reason(box, tmp_path, name, message):
    script(tmp_path / "bin/greeter")
    script(tmp_path / "beside")
    write(tmp_path / "bin/plain", "")
    made = box(
        command=(name.format(here=tmp_path),),
        folder=str(tmp_path),
        env=(("PATH", str(tmp_path / "bin")),),
        files=(("made.sh", "#!/bin/sh"),),
    )
    with pytest.raises(RunError) as caught:
        made.run(*made.launch.command)
    assert message in str(caught.value)
