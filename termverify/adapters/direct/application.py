"""What an in-process application is written against."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple, Protocol
from zoneinfo import ZoneInfo

from termverify.launch import Constraints
from termverify.transcript.config import locale_tag
from termverify.transcript.inputs import Input
from termverify.transcript.observation import Cursor, Json, Region


class View(NamedTuple):
    """What an application shows. It is copied at once, so it may hold live objects."""

    lines: Sequence[str] | str | None = None
    """The screen, from the top. None for an application that has none."""
    state: Json = None
    cursor: Cursor = Cursor(visible=False)
    regions: Sequence[Region] = ()
    focus: str | None = None
    """The id of one of the regions."""
    mode: str | None = None


class Application(Protocol):
    def handle(self, sent: Input, /) -> None:
        """React to a Text, Key, Resize, Advance or Stop."""

    def view(self) -> View:
        """Asked after the start, and after each input."""


class Ports:
    """All that an application should know of the world. Its factory is given one."""

    def __init__(
        self,
        constraints: Constraints,
        root: str,
        env: Mapping[str, str],
        emit: Callable[[str, Json], None],
        exit: Callable[[int], None],
    ) -> None:
        self._constraints, self._emit, self._exit = constraints, emit, exit
        self.seed = constraints.seed
        self.random = Random(constraints.seed)
        self.now_ms = constraints.clock_ms or 0
        """Milliseconds since 1970. It has already moved when an Advance is handled."""
        self.locale = locale_tag(constraints.locale)
        """`C`, or a BCP 47 tag."""
        self.timezone = constraints.timezone
        self.columns, self.rows = constraints.columns, constraints.rows
        self.root = Path(root)
        self.env = env
        """The scenario's `env` and `pass_env`."""

    def now(self) -> datetime:
        """Return the manual clock's time, in the run's zone."""
        instant = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=self.now_ms)
        return instant.astimezone(ZoneInfo(self.timezone))

    def may_connect(self, host: str, port: int) -> bool:
        return self._constraints.network == "allow" or (host, port) in self._constraints.allowed

    def emit(self, type: str, data: Json = None) -> None:
        """Add an event to the observation that follows."""
        self._emit(type, data)

    def exit(self, code: int = 0) -> None:
        """End the run once the current call has returned, and one last view has been taken."""
        self._exit(code)
