"""Moved to `registry`."""

from termverify.checks.registry import from_json, to_json

__all__ = ["from_json", "to_json"]
