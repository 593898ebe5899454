"""Kept until `explore` imports from `isolation`."""

from termverify.adapters.direct.isolation import Imports, NoFactoryError

__all__ = ["Imports", "NoFactoryError"]
