"""The messages of termverify.control/v1."""

from termverify.errors import InputError
from termverify.transcript import jsonlines
from termverify.transcript.jsonlines import FormatError
from termverify.transcript.observation import Observation
from termverify.transcript.payloads import Payload, check_observation, to_observation
from termverify.transcript.shapes import check_shape, is_defined

PROTOCOL = "termverify.control/v1"
_OURS = ("session.hello", "input.text", "input.key", "input.resize", "input.clock", "input.stop")


def encode_message(kind: str, payload: Payload) -> bytes:
    message = {"protocol": PROTOCOL, "kind": kind, "payload": payload}
    try:
        line = jsonlines.dump(message)
        jsonlines.check_ceilings(message, line)
    except (FormatError, ValueError) as error:
        raise InputError(f"the control protocol cannot carry this input: {error}") from None
    return line + b"\n"


def decode_message(line: bytes) -> tuple[str, Payload]:
    """Return a message's kind and payload, or raise FormatError."""
    message = jsonlines.load(line)
    check_shape("control", message)
    kind, payload = message["kind"], message["payload"]
    if kind in _OURS:
        return kind, payload  # Well formed, but never the subject's turn to send.
    if not is_defined(f"control-{kind}"):
        raise FormatError(f'"{kind[:80]}" is not in the protocol', "kind")
    try:
        check_shape(f"control-{kind}", payload)
        if kind in ("observation", "session.ready"):
            check_observation(payload.get("observation", payload))
    except FormatError as error:
        raise error.within("payload") from None
    return kind, payload


def answered(payload: Payload) -> Observation:
    seen = to_observation(payload)
    frame = seen.frame and seen.frame._replace(
        lines=tuple(line.rstrip(" ") for line in seen.frame.lines)
    )
    return seen._replace(frame=frame, ended="answered")
