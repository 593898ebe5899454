"""Kept until every command imports `conclude` from `arguments`."""

from termverify.cli.arguments import conclude

__all__ = ["conclude"]
