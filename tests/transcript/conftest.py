import pytest

from termverify.launch import CONSTRAINT_ORDER, Constraints
from termverify.transcript.model import Exchange, Finished, Receipt, Subject, Transcript
from termverify.transcript.observation import Exit, Observation


@pytest.fixture
def plain():
    """A run that started, and was ended."""
    return Transcript(
        "run",
        Subject("terminal", "app", "build", "case"),
        Constraints(),
        tuple(Receipt(name, "os", "value", "how") for name in CONSTRAINT_ORDER),
        (Exchange(None, Observation()),),
        Finished(Exit("signal", "SIGKILL"), forced=True),
    )
