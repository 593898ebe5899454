"""Narrows a transcript to what revision 1 recorded, so that it can be compared with an old one."""

from collections.abc import Sequence

from termverify.transcript.model import Exchange, Transcript
from termverify.transcript.observation import Excerpt, FileState, Observation, Span, Style


def as_revision_1(run: Transcript, keep_waits: bool) -> Transcript:
    """Without `keep_waits`, leave out how each epoch ended too, as the waiting rules differ."""

    def exchange(each: Exchange) -> Exchange:
        first, later = (seen and _observation(seen) for seen in (each.observation, each.later))
        if keep_waits:
            return each._replace(observation=first, later=later)
        last = later or first
        return Exchange(each.input, last and last._replace(ended=None, stalled=False))

    return run._replace(
        receipts=tuple(each._replace(mechanism="", delivery=None) for each in run.receipts),
        exchanges=tuple(map(exchange, run.exchanges)),
        masks=(),
        regions=(),
        revision=1,
    )


def _observation(seen: Observation) -> Observation:
    frame = seen.frame
    return seen._replace(
        frame=frame and frame._replace(spans=frame.spans and tuple(map(_spans, frame.spans))),
        output=_excerpt(seen.output),
        files=seen.files
        and {path: FileState(it.exists, _excerpt(it.content)) for path, it in seen.files.items()},
        bells=0,
        clipboard=None,
    )


def _excerpt(excerpt: Excerpt | None) -> Excerpt | None:
    return excerpt and Excerpt(excerpt.text.replace("\r\n", "\n"), excerpt.cut)


def _spans(spans: Sequence[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, end, style in spans:
        style = style._replace(hidden=False, blink=False, link=None)
        if merged and (merged[-1].end, merged[-1].style) == (start, style):
            start = merged.pop().start
        merged += [Span(start, end, style)] if style != Style() else []
    return tuple(merged)
