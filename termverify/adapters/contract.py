"""What every adapter does.

    negotiate  start  dispatch*  close

One epoch is in flight at a time. After an outcome with an `end`, or a receipt without a tier,
only `close` follows. `close` may come at any moment, and no call blocks past its deadline.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

from termverify.transcript.inputs import Input
from termverify.transcript.model import Diagnostic, End, Finished, Receipt
from termverify.transcript.observation import Observation


class Until(NamedTuple):
    """The closing condition of an epoch.

    A subject that answers each input itself needs only `timeout` and `output`: its one answer
    closes the epoch whether or not it `holds`.
    """

    timeout: float
    holds: Callable[[Observation], bool] | None = None
    """Without it, the epoch closes when the program can take `next_input`."""
    settle: Literal["no", "try", "must"] = "no"
    """Wait for timers too. At the deadline, `try` accepts a program that has not settled."""
    next_input: Input | None = None
    output: bool = False
    """Whether observations need `output`."""
    styles: bool = False
    """Whether frames need `spans`."""


class Outcome(NamedTuple):
    observation: Observation | None
    diagnostics: tuple[Diagnostic, ...] = ()
    end: End | None = None
    activity: str = ""
    """What the program was doing at a deadline. It holds durations, so transcripts leave it out."""


class Adapter(Protocol):
    def negotiate(self) -> Sequence[Receipt]:
        """Return receipts in CONSTRAINT_ORDER, stopping after the first without a tier.

        A tier below the launch's `require` is the runner's to refuse.
        """

    def refusal(self, planned: Input) -> str | None:
        """Say why this adapter, on this platform, cannot take an input. Asked before the start."""

    def start(self, until: Until) -> Outcome:
        """Give the first observation. Raises RunError if the program cannot be started."""

    def dispatch(self, sent: Input, until: Until) -> Outcome:
        """Send one input and drain it. Raises InputError if it cannot be sent as written."""

    def close(self) -> Finished | None:
        """End every process of the run; say how the program ended, if it was ever started."""


INPUT_NOT_DELIVERED = Diagnostic("input-not-delivered", "the program had already exited")
