"""Whole jobs built from runs: suites, snapshots, replay, exploration and recording."""
