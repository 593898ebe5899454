"""Until its users have moved to config.py."""

from termverify.transcript.config import identifier

__all__ = ["identifier"]
