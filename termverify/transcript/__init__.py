"""The evidence of a run, in memory and on disk."""
