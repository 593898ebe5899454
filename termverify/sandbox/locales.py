"""Moved."""

from termverify.system.locales import locale_problem as locale_problem
