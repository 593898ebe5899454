"""Runs suites of scenarios in workers, and stores what they leave."""
