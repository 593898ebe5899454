"""Turns a request to end into one KeyboardInterrupt, so that cleaning up is not cut short too."""

import signal

from termverify.system.host import interrupt_signals


def interrupt_once() -> None:
    numbers = interrupt_signals()

    def interrupt(number: int, frame: object) -> None:
        for each in numbers:
            signal.signal(each, lambda *_: None)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)
