"""Collects scenario files as pytest tests, once a project opts in."""
