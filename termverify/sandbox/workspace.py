"""The fresh folders of one run."""

import os
import stat

from termverify.errors import RunError
from termverify.launch import Launch
from termverify.sandbox.copying import copy_in, copy_out, write_file
from termverify.sandbox.removal import remove_tree
from termverify.storage import decode_text
from termverify.transcript.observation import Excerpt, FileState

MOST_READ_BYTES = 16 * 2**20
_XDG_FOLDERS = {
    "XDG_CONFIG_HOME": "config",
    "XDG_CACHE_HOME": "cache",
    "XDG_DATA_HOME": "data",
    "XDG_STATE_HOME": "state",
    "XDG_RUNTIME_DIR": "run",
}


def temporary_parent() -> str:
    """Return the system's temporary folder."""
    named = os.environ.get("TMPDIR") or os.environ.get("TEMP") or os.environ.get("TMP")
    if (named or "").startswith("/var/folders/"):
        # Below macOS's default, a path would wrap on the screen and be too long for a socket.
        named = None
    usual = named or ("/tmp" if os.name == "posix" else "")
    if os.path.isdir(usual) and os.access(usual, os.W_OK | os.X_OK):
        return os.path.abspath(usual)
    import tempfile

    try:
        return tempfile.gettempdir()
    except OSError:
        raise RunError("no temporary folder can be written; name one in TMPDIR") from None


class Workspace:
    """`base` holds the folders that the program may write to, and the runner's own files."""

    def __init__(self, parent: str) -> None:
        # The length is fixed so that a screen which shows the path wraps alike in every run.
        self.base = os.path.join(os.path.realpath(parent), f"tv-{os.urandom(5).hex()}")
        self.root = os.path.join(self.base, "root")
        self.home = os.path.join(self.base, "home")
        self.tmp = os.path.join(self.base, "tmp")
        self.xdg = {name: os.path.join(self.base, leaf) for name, leaf in _XDG_FOLDERS.items()}
        self.folders = (self.root, self.home, self.tmp, *self.xdg.values())
        try:
            os.mkdir(self.base, 0o700)
            try:
                for folder in self.folders:
                    os.mkdir(folder, 0o700)
            except BaseException:
                self.remove()
                raise
        except OSError as error:
            raise RunError(
                f"cannot make the run's folder in {parent}: {error.strerror}; "
                "TMPDIR chooses another place"
            ) from None

    def populate(self, launch: Launch) -> None:
        """Apply `copy`, then `files`."""
        for source in launch.copy:
            try:
                copy_in(source, self.root)
            except OSError as error:
                raise RunError(
                    f"cannot copy {error.filename or source}: {error.strerror}"
                ) from None
        for relative, text in launch.files:
            try:
                self._write(relative, text)
            except (OSError, ValueError, RecursionError) as error:
                reason = getattr(error, "strerror", error)
                raise RunError(f"cannot write {relative!r} of `files`: {reason}") from None

    def _write(self, relative: str, text: str) -> None:
        folder, name = os.path.split(os.path.join(self.root, relative))
        folder = os.path.realpath(folder)
        if not (folder + os.sep).startswith(self.root + os.sep):
            raise RunError(f"cannot write {relative!r} of `files`: it leads out of the root")
        os.makedirs(folder, exist_ok=True)
        if name:
            write_file(os.path.join(folder, name), text.encode(), text.startswith("#!"))

    def read(self, relative_path: str) -> FileState:
        """Return what a `files` check sees. Links are followed, as the program would."""
        path = os.path.join(self.root, relative_path)
        try:
            os.lstat(path)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return FileState(exists=False)
        except OSError:
            # Something hides it, so `exists: false` would be a guess.
            return FileState(exists=True)
        return FileState(exists=True, content=_content(path))

    def save(self, destination: str) -> None:
        """Copy the root, for a person to look at after a failure."""
        try:
            copy_out(self.root, destination)
        except OSError as error:
            raise RunError(f"cannot write {destination}: {error.strerror}") from None

    def remove(self) -> None:
        remove_tree(self.base)


def _content(path: str) -> Excerpt | None:
    try:
        # Merely opening a pipe would wake its writer. The second look closes the gap.
        if not os.path.isfile(path):
            return None
        with open(path, "rb", opener=_open_without_waiting) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                return None
            data = file.read(min(status.st_size, MOST_READ_BYTES))
    except OSError:
        return None
    return Excerpt(decode_text(data, "replace"), cut=status.st_size > MOST_READ_BYTES)


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
