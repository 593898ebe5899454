"""Until api.py has moved to compare.py."""

from termverify.verdict.compare import Normalizer

__all__ = ["Normalizer"]
