"""Ends a call that hangs, in the thread that made it."""

import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

T = TypeVar("T")
_Handler = Callable[[int, FrameType | None], None]
_SECONDS_BETWEEN_TRIES = 0.05
_LONGEST_TIMER = 1e8


class Expired(BaseException):
    """No Exception, so that `except Exception` lets it through."""


def call_within(seconds: float, function: Callable[[], T]) -> T:
    """Raise Expired inside `function` at the deadline, and here even if it was caught there."""
    seconds = min(max(seconds, 1e-6), _LONGEST_TIMER)
    return _Alarm().call(seconds, function)


class _Alarm:
    _has_rung = False

    def call(self, seconds: float, function: Callable[[], T]) -> T:
        if threading.current_thread() is not threading.main_thread():
            return _call_watched(seconds, function)
        tracer, silence = sys.gettrace(), _set_alarm(seconds, self._ring)
        try:
            result = _interruptible(function)
        finally:
            silence()
            if self._has_rung:
                sys.settrace(tracer)
        if self._has_rung:
            raise Expired
        return result

    def _ring(self, _: int, frame: FrameType | None) -> None:
        was_caught, self._has_rung = self._has_rung, True
        inner = []
        while frame and frame.f_code is not _interruptible.__code__:
            inner.append(frame)
            frame = frame.f_back
        if frame is None:
            return  # The call is over.
        if was_caught:
            # Raising again from the handler's first line gets out of `while True: try: … except:`.
            for each in inner:
                each.f_trace = self._trace
            sys.settrace(lambda *_: None)
        raise Expired

    def _trace(self, frame: FrameType, event: str, _: object) -> None:
        if event == "line":
            raise Expired


if sys.platform == "win32":

    def _set_alarm(seconds: float, ring: _Handler) -> Callable[[], None]:
        """Ring from then on, until silenced. Only SIGINT wakes a sleeping thread here."""
        due, silenced = threading.Event(), threading.Event()

        def keep_ringing() -> None:
            pause = min(seconds, threading.TIMEOUT_MAX)
            while not silenced.wait(pause):
                due.set()
                signal.raise_signal(signal.SIGINT)
                pause = _SECONDS_BETWEEN_TRIES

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

    def _set_alarm(seconds: float, ring: _Handler) -> Callable[[], None]:
        """Ring from then on, until silenced."""
        handler = signal.signal(signal.SIGALRM, ring)
        timer = signal.setitimer(signal.ITIMER_REAL, seconds, _SECONDS_BETWEEN_TRIES)

        def silence() -> None:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
            if timer[0]:
                signal.setitimer(signal.ITIMER_REAL, *timer)

        return silence


def _interruptible(function: Callable[[], T]) -> T:
    return function()


def _call_watched(seconds: float, function: Callable[[], T]) -> T:
    """Without an interval timer, Python code can be interrupted, but no blocked system call."""
    import ctypes

    caller, lock = ctypes.c_ulong(threading.get_ident()), threading.Lock()
    expired, returned = threading.Event(), threading.Event()

    def interrupt() -> None:
        with lock:
            if not returned.is_set():
                expired.set()
                ctypes.pythonapi.PyThreadState_SetAsyncExc(caller, ctypes.py_object(Expired))

    timer = threading.Timer(seconds, interrupt)
    timer.start()
    try:
        result = function()
    finally:
        with lock:
            returned.set()
        timer.cancel()
    if expired.is_set():
        raise Expired
    return result
