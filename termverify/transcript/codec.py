"""Reads and writes termverify.transcript/v1 and v1+ext."""

import codecs
import contextlib
import gc
import io

from termverify.errors import RunError, Source, refusal
from termverify.storage import decode_text, read_bytes
from termverify.transcript import jsonlines
from termverify.transcript.decoding import Records, refused, to_transcript
from termverify.transcript.encoding import entries, identifier
from termverify.transcript.jsonlines import MAX_STRING, MIB, FormatError
from termverify.transcript.lifecycle import EXTENDED, V1, Lifecycle, beyond_v1
from termverify.transcript.model import Transcript
from termverify.transcript.observation import Json

__all__ = ["MAX_BYTES", "Records", "encode", "parse", "read", "to_transcript"]

MAX_BYTES = 32 * MIB
_TOO_LARGE = "is larger than the ceiling of 32 MiB"
_RESAVED = "save it as UTF-8 with LF line ends and no byte order mark"


def encode(transcript: Transcript) -> bytes:
    """Return a valid transcript, or raise RunError for a run that the format cannot hold."""
    listed = list(entries(transcript))
    extended = any(beyond_v1(seq, *entry) for seq, entry in enumerate(listed))
    shared = {"protocol": EXTENDED if extended else V1, "run_id": identifier(transcript.run_id)}
    lifecycle, data = Lifecycle(), bytearray()
    for seq, (kind, payload) in enumerate(listed):
        record = shared | {"seq": seq, "id": f"r{seq}", "kind": kind}
        try:
            record |= {"payload": jsonlines.storable(payload)}
            data += _fitted(record) + b"\n"
            lifecycle.accept(record)
        except (FormatError, RecursionError, ValueError) as error:
            raise RunError(f"the transcript cannot hold record {seq} ({kind}): {error}") from None
        if len(data) > MAX_BYTES:
            raise RunError(f"the transcript {_TOO_LARGE}; split the scenario")
    return bytes(data)


def _fitted(record: Json) -> bytes:
    """Write a record, cutting its output and files until it is under every ceiling."""
    output = record["payload"].get("x-output")
    files = record["payload"].get("x-files", {}).values()
    allowance = MAX_STRING
    while True:
        if output:
            _cut(output, allowance, keep_end=True)
        for file in files:
            if "content" in file:
                _cut(file["content"], allowance, keep_end=False)
        line = jsonlines.dump(record)
        try:
            jsonlines.check_ceilings(record, line)
        except FormatError:
            if not allowance or not (output or files):
                raise
            allowance = allowance // 2 if allowance > 64 else 0
        else:
            return line


def _cut(excerpt: Json, allowance: int, keep_end: bool) -> None:
    data = excerpt["text"].encode()
    if len(data) > allowance:
        kept = data[len(data) - allowance :] if keep_end else data[:allowance]
        excerpt.update(text=kept.decode(errors="ignore"), cut=True)


def parse(data: bytes, file: str) -> Records:
    """Return the records of a transcript that keeps every rule, or raise InvalidFileError."""
    _check_file(data, file)
    records, lifecycle = Records(), Lifecycle()
    records.file = file
    number, was_collecting = 0, gc.isenabled()
    # JSON has no cycles, and the collector would walk millions of containers again and again.
    gc.disable()
    try:
        for line in io.BytesIO(data):
            number += 1
            record = jsonlines.load_canonical(_without_line_end(line))
            lifecycle.accept(record)
            records.append(record)
        lifecycle.finish()
    except FormatError as error:
        raise refused(error, file, number) from None
    finally:
        if was_collecting:
            gc.enable()
    return records


def _check_file(data: bytes, file: str) -> None:
    if not data:
        raise refusal(Source(file), "is empty")
    if len(data) > MAX_BYTES:
        raise refusal(Source(file), _TOO_LARGE)
    if data.startswith(codecs.BOM_UTF8):
        raise refusal(Source(file, 1), "starts with a byte order mark", _RESAVED)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"{\0", b"\0{")):
        raise refusal(Source(file, 1), "is UTF-16, and the format is UTF-8", _RESAVED)


def _without_line_end(line: bytes) -> bytes:
    if line.endswith(b"\r\n"):
        hint = "convert it to LF; `*.jsonl -text` in .gitattributes keeps Git from changing it"
        raise FormatError("ends in CRLF, and the format wants LF", hint=hint)
    if not line.endswith(b"\n"):
        raise FormatError("has no line feed at its end", hint="was the file cut short?")
    if line == b"\n":
        raise FormatError("is empty")
    return line[:-1]


def read(path: str) -> Records:
    """Parse a file, forgiving what editors and checkouts do to its encoding and line ends."""
    data = read_bytes(path, 2 * MAX_BYTES + MIB)
    # What cannot be decoded is left for the parser, which knows its line.
    with contextlib.suppress(UnicodeDecodeError):
        data = decode_text(data).rstrip("\n").encode()
        data += b"\n" if data else b""
    return parse(data, path)
