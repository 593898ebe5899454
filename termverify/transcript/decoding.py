"""Turns validated records into a transcript."""

from typing import get_args

from termverify.errors import InvalidFileError, Source, refusal
from termverify.launch import AdapterName
from termverify.transcript import payloads
from termverify.transcript.config import from_config
from termverify.transcript.jsonlines import FormatError, revived
from termverify.transcript.model import (
    End,
    Exchange,
    Finished,
    Receipt,
    Subject,
    Transcript,
    Unsupported,
)
from termverify.transcript.observation import Json, Observation
from termverify.transcript.payloads import Payload
from termverify.transcript.shapes import check_shape, is_defined


class Records(list[Json]):
    """The validated records of one transcript, as JSON objects."""

    file = "transcript"
    """Where they were read from."""


def refused(error: FormatError, file: str, line: int) -> InvalidFileError:
    return refusal(Source(file, line), str(error), error.hint)


def to_transcript(records: Records) -> Transcript:
    """Raises InvalidFileError if an extension that we write has another meaning here."""
    started = _payload(records, records[0])
    receipts: list[Receipt] = []
    exchanges = [Exchange(None, None, until=revived(started.get("x-until")))]
    for record in records[1:-1]:
        kind, payload, last = record["kind"], record["payload"], exchanges[-1]
        if kind == "capability.result":
            receipts.append(_receipt(_payload(records, record)))
        elif kind == "observation":
            exchanges[-1] = last._replace(observation=observation_of(records, record))
        elif kind == "diagnostic":
            diagnostics = (*last.diagnostics, payloads.to_diagnostic(payload))
            exchanges[-1] = last._replace(diagnostics=diagnostics)
        else:
            sent = payloads.to_input(kind, payload)
            exchanges.append(Exchange(sent, None, until=revived(payload.get("x-until"))))
    never_started = exchanges == [Exchange(None, None)] and "x-until" not in started
    return Transcript(
        records[0]["run_id"],
        _subject(started["subject"]),
        from_config(started["config"]),
        tuple(receipts),
        () if never_started else tuple(exchanges),
        _end(records[-1]["kind"], _payload(records, records[-1])),
    )


def observation_of(records: Records, record: Json) -> Observation:
    try:
        return payloads.to_stored_observation(_payload(records, record))
    except FormatError as error:
        raise refused(error.within("payload"), records.file, record["seq"] + 1) from None


def _payload(records: Records, record: Json) -> Payload:
    payload: Payload = record["payload"]
    try:
        if is_defined(extensions := f"ours-{record['kind']}"):
            check_shape(extensions, payload, "payload")
    except FormatError as error:
        raise refused(error, records.file, record["seq"] + 1) from None
    return payload


def _subject(subject: Payload) -> Subject:
    adapter = subject["adapter"]["id"].removeprefix("termverify.")
    application, fixture = subject["application"], subject["fixture"]
    return Subject(
        adapter if adapter in get_args(AdapterName) else "terminal",
        application.get("x-name", application["id"]),
        application.get("x-build", application["build"]),
        fixture.get("x-name", fixture["id"]),
    )


def _receipt(result: Payload) -> Receipt:
    delivery = dict(result.get("delivery", {}))
    if "env" in delivery:
        delivery["env"] = delivery["env"] | dict.fromkeys(delivery.pop("x-empty", ()), "")
    return Receipt(
        result["constraint"],
        result.get("tier"),
        result.get("x-effective", ""),
        result.get("reason") or result.get("x-mechanism", ""),
        delivery or None,
    )


def _end(kind: str, payload: Payload) -> End:
    if kind == "run.finished":
        return Finished(payloads.to_exit(payload["exit"]), payload.get("x-forced", False))
    if kind == "run.failed":
        return payloads.to_failure(payload)
    return Unsupported(payload["constraint"], payload["code"], payload["message"])
