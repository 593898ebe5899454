"""One run of a scenario: the session owns its folders, constraints, clock and programs."""

from termverify.session.goal import Goal
from termverify.session.session import Session
from termverify.session.steps import Pause, follow, planned_inputs, run_plan

__all__ = ["Goal", "Pause", "Session", "follow", "planned_inputs", "run_plan"]
