"""Moved."""

from termverify.system.zones import zone_problem as zone_problem
