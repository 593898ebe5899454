"""A check and an observation give a result. No I/O."""
