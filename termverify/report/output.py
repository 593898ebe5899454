"""Replaced by console.print_text."""

from termverify.report.console import _Writer as Output

__all__ = ["Output"]
