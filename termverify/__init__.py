"""Test terminal programs from YAML. `termverify.api.__all__` lists the whole public interface."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from termverify.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        # Imported on first use, so that the command line and the pytest plugin start quickly.
        if name == "__all__" or not name.startswith("_"):
            from importlib import import_module

            api = import_module("termverify.api")
            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module 'termverify' has no attribute {name!r}")
