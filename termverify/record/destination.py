"""The file that a recording is written to."""

import contextlib
import os

from termverify.errors import InvalidFileError, RunError, UsageError
from termverify.launch import Launch
from termverify.resources import SCHEMA_FILE, schema_line
from termverify.scenario.discovery import DEFAULTS_NAMES
from termverify.scenario.loading import load
from termverify.scenario.variables import unbind
from termverify.scenario.writing import to_yaml
from termverify.storage import write_atomically
from termverify.system.host import temporary_parent
from termverify.transcript.observation import Json


class Destination:
    def __init__(self, path: str, replace: bool) -> None:
        name = os.path.basename(path)
        if not name or (os.path.exists(path) and not os.path.isfile(path)):
            raise UsageError(f"-o needs the name of a plain file, and {path!r} is not one")
        if name.lower() in DEFAULTS_NAMES:
            raise UsageError(f"{name} holds a folder's defaults; give the scenario another name")
        try:
            os.lstat(path)
        except FileNotFoundError:
            pass
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
        else:
            if not replace:
                raise UsageError(f"{path} exists; --force replaces it")
        self.path = path
        self.folder = os.path.dirname(os.path.abspath(path))
        has_schema = os.path.isfile(os.path.join(self.folder, SCHEMA_FILE))
        self.heading = schema_line() if has_schema else ""

    def launch_of(self, keys: dict[str, Json]) -> Launch:
        """Load a scenario from the folder, for its defaults. That shows it to be writable too."""
        trial = os.path.join(self.folder, f".termverify-{os.urandom(6).hex()}.yaml")
        text = to_yaml(unbind(keys | {"steps": [{"expect": {"exit": 0}}]}))
        try:
            write_atomically(trial, text)
        except RunError as error:
            raise UsageError(str(error).replace(trial, self.path)) from None
        try:
            return load([trial])[0].launch
        except InvalidFileError as error:
            own = [each.message for each in error.problems if each.source.file == trial]
            if own:
                raise UsageError(f"this cannot be recorded: {own[0]}") from None
            raise
        finally:
            with contextlib.suppress(OSError):
                os.unlink(trial)

    def save(self, text: str) -> None:
        try:
            write_atomically(self.path, self.heading + text)
        except RunError as error:
            rescue = os.path.join(temporary_parent(), f"recording-{os.urandom(4).hex()}.yaml")
            write_atomically(rescue, text)
            raise RunError(f"{error}; the recording is in {rescue}") from None
