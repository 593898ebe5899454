"""Interrupts the main thread after a while, even in a sleep."""

import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType

_SECONDS_BETWEEN_RINGS = 0.05

if sys.platform == "win32":

    def repeating_alarm(
        seconds: float, ring: Callable[[int, FrameType | None], None]
    ) -> Callable[[], None]:
        """Ring from then on, until silenced. Only SIGINT wakes a sleeping thread here."""
        due, silenced = threading.Event(), threading.Event()

        def keep_ringing() -> None:
            pause = min(seconds, threading.TIMEOUT_MAX)
            while not silenced.wait(pause):
                due.set()
                signal.raise_signal(signal.SIGINT)
                pause = _SECONDS_BETWEEN_RINGS

        def on_interrupt(number: int, frame: FrameType | None) -> None:
            (ring if due.is_set() else signal.default_int_handler)(number, frame)

        def silence() -> None:
            silenced.set()
            ringer.join()
            signal.signal(signal.SIGINT, handler or signal.SIG_DFL)

        handler = signal.signal(signal.SIGINT, on_interrupt)
        ringer = threading.Thread(target=keep_ringing, daemon=True)
        ringer.start()
        return silence

else:

    def repeating_alarm(
        seconds: float, ring: Callable[[int, FrameType | None], None]
    ) -> Callable[[], None]:
        """Ring from then on, until silenced."""
        handler = signal.signal(signal.SIGALRM, ring)
        timer = signal.setitimer(signal.ITIMER_REAL, seconds, _SECONDS_BETWEEN_RINGS)

        def silence() -> None:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
            if timer[0]:
                signal.setitimer(signal.ITIMER_REAL, *timer)

        return silence
