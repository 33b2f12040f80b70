"""Finds the parts that a package's modules define, so that a new part is one new file."""

import inspect
import pkgutil
from importlib import import_module
from typing import TypeVar

Part = TypeVar("Part")


def parts_in(package: str, base: type[Part]) -> list[Part]:
    """One instance of each concrete subclass of `base`, by module and then in the order of definition."""
    modules = [
        import_module(f"{package}.{found.name}") for found in pkgutil.iter_modules(import_module(package).__path__)
    ]
    return [
        cls()
        for module in modules
        for cls in vars(module).values()
        if inspect.isclass(cls) and cls.__module__ == module.__name__
        if issubclass(cls, base) and not inspect.isabstract(cls)
    ]
