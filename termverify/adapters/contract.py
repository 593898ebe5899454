"""What the adapters share whose subjects answer each input themselves: JSONL and direct.

    negotiate  start  dispatch*  close

One epoch is in flight at a time. After an outcome with an `end`, or a receipt without a tier,
only `close` follows. `close` may come at any moment, and no call blocks past its deadline.
A program on a terminal or on pipes gives no answers, so the session has to wait for it instead.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from termverify.transcript.inputs import Input
from termverify.transcript.model import Diagnostic, End, Finished, Receipt
from termverify.transcript.observation import Observation

INPUT_NOT_DELIVERED = Diagnostic("input-not-delivered", "the program had already exited")


class Outcome(NamedTuple):
    """How an epoch went."""

    observation: Observation | None
    diagnostics: tuple[Diagnostic, ...] = ()
    end: End | None = None
    activity: str = ""
    """What the program was doing at a deadline. It holds durations, so transcripts leave it out."""


class Adapter(Protocol):
    def negotiate(self) -> Sequence[Receipt]:
        """Return receipts in CONSTRAINT_ORDER, stopping after the first without a tier.

        A tier below the launch's `require` is the session's to refuse.
        """

    def refusal(self, planned: Input) -> str | None:
        """Say why this adapter cannot take an input. Asked before the start."""

    def start(self, timeout: float) -> Outcome:
        """Give the first observation. Raises RunError if the program cannot be started."""

    def dispatch(self, sent: Input, timeout: float) -> Outcome:
        """Send one input and take its answer. Raises InputError if it cannot be sent as written."""

    def close(self) -> Finished | None:
        """End the subject, and say how it ended if it was ever started."""
