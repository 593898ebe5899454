"""Offers for the simple constraints, and the receipt that an offer ends up as."""

import sys
from collections.abc import Mapping

from termverify.launch import ConstraintName, Launch
from termverify.sandbox import locales, zones
from termverify.sandbox.offer import Offer
from termverify.transcript.model import Receipt

_LOCALE_RIVALS = (
    "LC_ALL",
    "LANGUAGE",
    "LC_CTYPE",
    "LC_COLLATE",
    "LC_MESSAGES",
    "LC_MONETARY",
    "LC_NUMERIC",
    "LC_TIME",
)


def seed_offer(seed: int) -> Offer:
    variables = {"TERMVERIFY_SEED": str(seed), "PYTHONHASHSEED": str(seed % 2**32)}
    mechanism = "TERMVERIFY_SEED, and its low 32 bits as PYTHONHASHSEED"
    return Offer("delivered", str(seed), mechanism, variables)


def locale_offer(name: str) -> Offer:
    if problem := locales.locale_problem(name):
        return Offer(None, name, problem)
    variables = locales.locale_variables(name)
    if variables is None:
        return Offer(None, name, locales.how_to_install(name))
    mechanism = f"LANG={variables['LANG']}, and TERMVERIFY_LOCALE"
    if sys.platform == "win32":
        mechanism += "; most Windows programs read neither"
    variables["TERMVERIFY_LOCALE"] = tag = locales.language_tag(name)
    essential = () if tag == "C" else ("LANG", "LC_ALL")
    return Offer("delivered", tag, mechanism, variables, _LOCALE_RIVALS, essential)


def timezone_offer(name: str) -> Offer:
    if problem := zones.zone_problem(name):
        return Offer(None, name, problem)
    variables = zones.zone_variables(name) | {"TERMVERIFY_TIMEZONE": name}
    mechanism = "TZ and TERMVERIFY_TIMEZONE"
    if "TZDIR" in variables:
        mechanism += ", with the zone file of the tzdata package"
    if sys.platform == "win32":
        mechanism += "; most Windows programs understand neither"
    return Offer("delivered", name, mechanism, variables, ("TZDIR",), ("TZ",) * (name != "UTC"))


def terminal_offer(launch: Launch) -> Offer:
    size = f"{launch.constraints.columns}x{launch.constraints.rows}"
    if launch.adapter == "jsonl":
        return Offer("delivered", size, "the configuration in session.hello")
    device = "pseudoconsole" if sys.platform == "win32" else "pseudo-terminal"
    return Offer("os", size, f"the window size of the run's {device}", rivals=("COLUMNS", "LINES"))


def settle(name: ConstraintName, offer: Offer, own: Mapping[str, str], root: str) -> Receipt:
    """Return the receipt that is true once the scenario's `own` variables lie over the offer's."""
    if offer.tier is None:
        return Receipt(name, None, offer.effective, offer.mechanism)
    overrides = {
        variable: own[variable]
        for variable in (*offer.variables, *offer.rivals)
        if variable in own and not _agrees(variable, own[variable], offer)
    }
    effective, mechanism = offer.effective, offer.mechanism
    if overrides:
        told = ", ".join(f"{variable}={value}" for variable, value in overrides.items())
        if any(variable in offer.essential for variable in overrides):
            reason = (
                f"`constraints: {name}` asks for {effective}, but the scenario's `env` or "
                f"`pass_env` sets {told}; keep one of the two"
            )
            return Receipt(name, None, effective, reason)
        mechanism += f"; the scenario's own {told} takes precedence"
        if offer.tier == "delivered":
            effective += f", overridden by {told}"
    if offer.tier != "delivered":
        return Receipt(name, offer.tier, effective, mechanism)
    delivery: dict[str, object] = {"channel": "hello-config"}
    if offer.variables:
        delivery = {"channel": "spawn-env", "env": {**offer.variables, **overrides}}
    if name == "filesystem":
        delivery["cwd"] = root
    return Receipt(name, "delivered", effective, mechanism, delivery)


def _agrees(variable: str, value: str, offer: Offer) -> bool:
    if variable == "LANG" or variable.startswith("LC_"):
        # The C library takes `de_DE.utf8` and `de_DE.UTF-8` for the same.
        ours = offer.variables.get(variable, offer.variables["LANG"])
        return value.lower().replace("-", "") == ours.lower().replace("-", "")
    return value == offer.variables.get(variable)
