"""Looks for bugs by itself, and shrinks each to a scenario."""
