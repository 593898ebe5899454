"""A check and an observation give a result. No I/O. `registry` says how to add a check."""
