"""Collects scenario files as pytest tests. Until a user opts in, it only adds its options."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("termverify", "terminal scenarios")
    group.addoption(
        "--termverify",
        action="store_true",
        help="collect the scenario files in the given paths (default: termverify_paths, or specs)",
    )
    group.addoption(
        "--termverify-update",
        action="store_true",
        help="write the scenarios' snapshots that are missing or differ",
    )
    parser.addini("termverify_paths", "files and folders of scenarios to collect", type="paths")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("termverify") or config.getini("termverify_paths"):
        from termverify.runner.pytest_items import Scenarios

        config.pluginmanager.register(Scenarios(config), "termverify-scenarios")
    elif config.getoption("termverify_update"):
        raise pytest.UsageError("--termverify-update needs --termverify or termverify_paths")
