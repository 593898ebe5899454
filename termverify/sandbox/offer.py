"""How one constraint will be applied, before the scenario's own `env` has had its say."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from termverify.launch import Tier


class Offer(NamedTuple):
    tier: Tier | None
    effective: str
    mechanism: str
    variables: Mapping[str, str] = MappingProxyType({})
    """What the program's environment has to hold."""
    rivals: tuple[str, ...] = ()
    """Other variables that would take precedence over those."""
    essential: tuple[str, ...] = ()
    """Variables that the scenario cannot set without contradicting its own constraint."""
