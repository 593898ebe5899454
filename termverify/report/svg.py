"""Moved to rendering.py."""

from termverify.report.rendering import render_svg

__all__ = ["render_svg"]
