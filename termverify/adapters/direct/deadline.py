"""Kept until `explore` imports from `isolation`."""

from termverify.adapters.direct.isolation import Expired, call_within

__all__ = ["Expired", "call_within"]
