"""Telling when the programs of a run have finished reacting."""
