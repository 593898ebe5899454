"""Seeds and sizes of the state-sequence properties.

TERMVERIFY_TEST_SEED replays one seed, and TERMVERIFY_TEST_SEQUENCES enlarges a campaign.
`make test` clears both.
"""

import os
import random

_REPLAYED = os.environ.get("TERMVERIFY_TEST_SEED")
SEEDS = [int(_REPLAYED)] if _REPLAYED else [20260909, 20260910, 20260911]
SEQUENCES = int(os.environ.get("TERMVERIFY_TEST_SEQUENCES") or 24)


def sequences(seed):
    """Yield a random source and a number of operations for each sequence of a seed."""
    for index in range(SEQUENCES):
        rng = random.Random(f"{seed}/{index}")
        yield rng, rng.randint(24, 48)
