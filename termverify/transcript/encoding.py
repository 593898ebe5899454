"""Turns a transcript into the kinds and payloads of its records."""

import re
from collections.abc import Iterator

from termverify.launch import CONSTRAINT_ORDER
from termverify.transcript.config import to_config
from termverify.transcript.inputs import Advance
from termverify.transcript.model import (
    Aborted,
    End,
    Exchange,
    Finished,
    Receipt,
    Subject,
    Transcript,
    Unsupported,
)
from termverify.transcript.payloads import (
    Payload,
    input_payload,
    members_of,
    observation_payload,
    present,
)

Entry = tuple[str, Payload]


def identifier(name: str) -> str:
    return re.sub(r"[^a-z0-9._-]+", "-", name.lower()).strip("-") or "unnamed"


def entries(transcript: Transcript) -> Iterator[Entry]:
    config = to_config(transcript.constraints)
    receipts, exchanges, end = transcript.receipts, transcript.exchanges, transcript.end
    if isinstance(end, Unsupported):
        receipts, exchanges = _up_to_refusal(receipts, end), ()
    started = {"config": config, "subject": _subject(transcript.subject)}
    if exchanges and (exchanges[0].until is not None or exchanges[0] == Exchange(None, None)):
        # Even as null, it shows that a start which left no record was tried.
        started["x-until"] = exchanges[0].until
    yield "run.started", started
    for receipt in receipts:
        yield "capability.result", _result(receipt, config)
    now = config["clock"]["initial_ms"]
    for exchange in exchanges:
        if isinstance(exchange.input, Advance):
            now += exchange.input.delta_ms
        for kind, payload in _epoch(exchange):
            yield kind, payload | {"at_ms": now}
    yield _end(end)


def _up_to_refusal(receipts: tuple[Receipt, ...], end: Unsupported) -> tuple[Receipt, ...]:
    """A subject may refuse a constraint after it was handed over; the format wants that first."""
    if receipts and receipts[-1].tier is None:
        return receipts
    refusal = Receipt(end.constraint, None, "", end.message)
    return (*receipts[: CONSTRAINT_ORDER.index(end.constraint)], refusal)


def _subject(subject: Subject) -> Payload:
    def spelled(member: str, extension: str, name: str) -> Payload:
        plain = identifier(name)
        return present({member: plain, extension: None if plain == name else name})

    return {
        "format": "termverify.replay-subject/v1",
        "application": {"version": "unversioned"}
        | spelled("id", "x-name", subject.application)
        | spelled("build", "x-build", subject.build),
        "fixture": {"version": "1"} | spelled("id", "x-name", subject.fixture),
        "adapter": {"id": f"termverify.{subject.adapter}", "version": "1"},
        "normalizer": {"id": "termverify.identity", "version": "1"},
        "state_schema": {"id": "termverify.json", "version": "1"},
    }


def _result(receipt: Receipt, config: Payload) -> Payload:
    result = {"constraint": receipt.constraint, "x-effective": receipt.effective or None}
    if receipt.tier is None:
        return present(result | {"status": "unsupported", "reason": receipt.mechanism})
    return present(
        result
        | {
            "status": "applied",
            "effective": config[receipt.constraint],
            "tier": receipt.tier,
            "delivery": receipt.delivery and _delivery(receipt.delivery),
            "x-mechanism": receipt.mechanism or None,
        }
    )


def _delivery(delivery: Payload) -> Payload:
    """The format has no room for a variable that was set to nothing."""
    variables = delivery.get("env", {})
    if all(variables.values()):
        return delivery
    filled = {name: value for name, value in variables.items() if value}
    return delivery | {"env": filled, "x-empty": sorted(variables.keys() - filled.keys())}


def _epoch(exchange: Exchange) -> Iterator[Entry]:
    if exchange.input is not None:
        kind, payload = input_payload(exchange.input)
        yield kind, payload | present({"x-until": exchange.until})
    for diagnostic in exchange.diagnostics:
        yield "diagnostic", members_of(diagnostic)
    if exchange.observation is not None:
        yield "observation", observation_payload(exchange.observation)


def _end(end: End) -> Entry:
    if isinstance(end, Finished):
        return "run.finished", present({"exit": end.exit._asdict(), "x-forced": end.forced or None})
    if isinstance(end, Aborted):
        return "run.failed", {"error": members_of(end)}
    return "run.unsupported", end._asdict()
