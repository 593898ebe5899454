"""Kept until `record` imports from `resources`."""

from termverify.resources import SCHEMA_FILE, schema_line

__all__ = ["SCHEMA_FILE", "schema_line"]
