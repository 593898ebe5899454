"""Gives each run its own copy of the modules in its scenario's folder."""

import importlib
import os
import sys
from collections.abc import Callable
from types import ModuleType

from termverify.adapters.direct.application import Application, Ports
from termverify.errors import RunError


class NoFactoryError(RunError):
    """`app` names nothing that can be called."""


class Imports:
    """While it is entered, the folder is on the import path and its modules are in sys.modules."""

    def __init__(self, folder: str, app: str) -> None:
        self._folder, self._app = folder, app
        self._own: dict[str, ModuleType] = {}
        self._displaced: dict[str, ModuleType] = {}
        self._count = 0
        self._wrote_no_bytecode = False
        sys.path_importer_cache.pop(folder, None)
        self._names = self._importable_names()
        self._rivals = self._loaded()

    def _importable_names(self) -> set[str]:
        named = self._app.partition(":")[0].partition(".")[0]
        names = set()
        try:
            entries = list(os.scandir(self._folder))
        except OSError as error:
            raise RunError(f"cannot import from {self._folder}: {error.strerror}") from None
        for entry in entries:
            name = entry.name.removesuffix(".py")
            is_source = name != entry.name or os.path.isfile(os.path.join(entry, "__init__.py"))
            # A bare folder is a package only if no real one has its name.
            if is_source or (entry.is_dir() and (name == named or name not in sys.modules)):
                names.add(name)
        return names - (sys.stdlib_module_names - {named}) - {"termverify", "__main__"}

    def _loaded(self) -> list[str]:
        return [name for name in list(sys.modules) if name.partition(".")[0] in self._names]

    def __enter__(self) -> None:
        modules = sys.modules
        if len(modules) != self._count:
            self._rivals = self._loaded()
        self._displaced = {name: modules.pop(name) for name in self._rivals if name in modules}
        modules.update(self._own)
        self._count = len(modules)
        sys.path.insert(0, self._folder)
        # Bytecode is trusted by size and whole seconds, so it could hide a quick edit.
        self._wrote_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True

    def __exit__(self, *_: object) -> None:
        modules = sys.modules
        sys.dont_write_bytecode = self._wrote_no_bytecode
        if self._folder in sys.path:
            sys.path.remove(self._folder)
        names = self._own if len(modules) == self._count else self._loaded()
        self._own = {name: modules.pop(name) for name in names if name in modules}
        modules.update(self._displaced)
        self._count = len(modules)

    def factory(self) -> Callable[[Ports], Application]:
        module, _, attribute = self._app.partition(":")
        if not all(part.isidentifier() for part in f"{module}.{attribute}".split(".")):
            raise NoFactoryError(f"`app` must look like module:factory, not {self._app}")
        try:
            found: object = importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            raise NoFactoryError(f"no module {module} in {self._folder}, or installed") from None
        for name in attribute.split("."):
            found = getattr(found, name, None)
        if not callable(found):
            raise NoFactoryError(f"the module {module} has no function or class {attribute}")
        return found
