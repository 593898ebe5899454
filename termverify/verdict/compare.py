"""Compares two transcripts, epoch by epoch, under a policy."""

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from termverify.errors import UsageError
from termverify.transcript.decoding import Records
from termverify.transcript.jsonlines import dotted
from termverify.transcript.observation import Json
from termverify.verdict.compare_views import POLICIES, Epoch, Normalizer, epochs
from termverify.verdict.results import Policy

MOST_DIFFERENCES = 1000


class Missing:
    """Stands for a value that only the other transcript has."""


MISSING = Missing()


class Difference(NamedTuple):
    epoch: int
    """0 is the start, and 1 the first input."""
    after: str
    """The last input that both runs got, in words; empty at the start."""
    where: str
    """`screen`, `state.player.score`, `input`, `end`."""
    a: Json
    b: Json


class Comparison(NamedTuple):
    policy: Policy
    differences: tuple[Difference, ...]
    """In the order of the run, and at most MOST_DIFFERENCES."""
    disclosures: tuple[str, ...]
    """What a reader should know, such as a changed subject. It does not decide `equal`."""
    epochs: int

    @property
    def equal(self) -> bool:
        return not self.differences


def compare(
    records_a: Records,
    records_b: Records,
    policy: Policy = "exact",
    masks: Sequence[str] = (),
    normalizer: Normalizer | None = None,
) -> Comparison:
    """Raises UsageError if nothing differs and neither holds anything that the policy compares."""
    if policy not in POLICIES:
        raise UsageError(f"the policy must be one of {', '.join(POLICIES)}, not {policy!r}")
    a, b = (epochs(records, policy, masks, normalizer) for records in (records_a, records_b))
    differences = tuple(islice(_differences(a, b), MOST_DIFFERENCES))
    if not differences and not any(epoch.has_substance for epoch in a):
        raise UsageError(f"neither transcript holds a {policy} to compare; choose another policy")
    disclosures = tuple(_disclosures(records_a, records_b))
    return Comparison(policy, differences, disclosures, max(len(a), len(b)))


def _differences(a: Sequence[Epoch], b: Sequence[Epoch]) -> Iterator[Difference]:
    after = ""
    for number, (ours, theirs) in enumerate(zip_longest(a, b)):
        if not ours or not theirs or ours.input != theirs.input:
            # What follows different inputs is bound to differ, and says nothing more.
            sent = (epoch.words if epoch else MISSING for epoch in (ours, theirs))
            yield Difference(number, after, "input", *sent)
            break
        after = ours.words if ours.is_sent else after
        for path, left, right in _unequal(ours.view, theirs.view, []):
            yield Difference(number, after, dotted(path), left, right)
    if a[-1].end != b[-1].end:
        yield Difference(number, after, "end", a[-1].end, b[-1].end)


def _unequal(
    a: Json, b: Json, path: list[str | int]
) -> Iterator[tuple[list[str | int], Json, Json]]:
    if isinstance(a, dict) and isinstance(b, dict):
        for name in a | b:
            yield from _unequal(a.get(name, MISSING), b.get(name, MISSING), [*path, name])
    elif isinstance(a, list) and isinstance(b, list):
        for index, (left, right) in enumerate(zip_longest(a, b, fillvalue=MISSING)):
            yield from _unequal(left, right, [*path, index])
    elif path[-1:] == ["styles"] and len(path) == 1 and MISSING in (a, b):
        return  # Styles are recorded only where a check asked for them.
    elif a != b or isinstance(a, bool) != isinstance(b, bool):
        yield path, a, b


def _disclosures(records_a: Records, records_b: Records) -> Iterator[str]:
    for member, name in (("subject", "subject"), ("config", "constraints")):
        a, b = (records[0]["payload"][member] for records in (records_a, records_b))
        changes = [
            f"{dotted(path)} is {left} in one and {right} in the other"
            for path, left, right in _unequal(a, b, [])
            if MISSING not in (left, right)
        ]
        if a != b:
            yield f"the {name} changed" + (": " if changes else "") + "; ".join(changes)
    ends = {records[-1]["kind"] for records in (records_a, records_b)}
    if "run.finished" not in ends:
        yield "neither run finished"
