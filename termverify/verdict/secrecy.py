"""Keeps a scenario's secrets out of its result."""

import re
from collections.abc import Sequence

from termverify.scenario.variables import map_text
from termverify.transcript.observation import Observation
from termverify.transcript.redaction import Redactor
from termverify.verdict.results import Result, Screenshot


def hidden_observation(seen: Observation, redactor: Redactor) -> Observation:
    hidden = map_text(seen._replace(frame=None, files=None), redactor.hide)
    return hidden._replace(
        frame=seen.frame and redactor.hide_frame(seen.frame),
        files={path: map_text(file, redactor.hide) for path, file in (seen.files or {}).items()},
    )


def hidden_result(result: Result, secrets: Sequence[str]) -> Result:
    if not secrets:
        return result
    redactor = Redactor(secrets, {})
    hide = redactor.hide

    def screen(shown: Screenshot | None) -> Screenshot | None:
        return shown and shown._replace(frame=redactor.hide_frame(shown.frame))

    # A secret may have been pressed key by key, a step for each.
    typed = [re.sub(r'^(?:type|press) "|"$', "", step.action) for step in result.steps]
    actions = [
        step.action.replace(f'"{before}"', f'"{after}"')
        for step, before, after in zip(
            result.steps, typed, redactor.hide_chunks(typed), strict=True
        )
    ]
    return result._replace(
        **{name: map_text(getattr(result, name), hide) for name in _TEXT_FIELDS},
        failures=tuple(
            map_text(failure._replace(screen=None), hide)._replace(screen=screen(failure.screen))
            for failure in result.failures
        ),
        receipts=tuple(
            receipt._replace(**{name: map_text(getattr(receipt, name), hide) for name in _RECEIPT})
            for receipt in result.receipts
        ),
        steps=tuple(
            step._replace(
                action=hide(action),
                check=hide(step.check),
                label=hide(step.label),
                screen=screen(step.screen),
            )
            for step, action in zip(result.steps, actions, strict=True)
        ),
    )


_TEXT_FIELDS = ("name", "tags", "reason", "warnings", "yaml", "again")
_RECEIPT = ("effective", "mechanism", "delivery")
