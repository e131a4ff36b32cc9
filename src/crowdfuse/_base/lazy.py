"""Heavy libraries and rare steps, imported on first use so that a small job starts quickly."""

import functools
from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

__all__ = ["cached_property", "msgspec", "on_use", "pa", "pc", "sparse", "special"]


class _LazyModule:
    def __init__(self, name: str) -> None:
        self.__name = name

    def __getattr__(self, attribute: str) -> Any:
        value = getattr(import_module(self.__name), attribute)
        setattr(self, attribute, value)
        return value


def on_use(package: str, place: str) -> Any:
    """A static method that calls the function at "module:name" in the package, and imports it then."""
    return staticmethod(lambda *args, **kwargs: resolve_name(f"{package}.{place}")(*args, **kwargs))


class _CachedProperty(functools.cached_property[Any]):
    """Without Python 3.11's lock, which a forked child would find held for ever."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return (
            self
            if instance is None
            else vars(instance).setdefault(self.attrname, self.func(instance))
        )


if TYPE_CHECKING:
    from functools import cached_property

    import msgspec
    import pyarrow as pa
    import pyarrow.compute as pc
    from scipy import sparse, special
else:
    cached_property = _CachedProperty
    msgspec = _LazyModule("msgspec")
    pa = _LazyModule("pyarrow")
    pc = _LazyModule("pyarrow.compute")
    sparse = _LazyModule("scipy.sparse")
    special = _LazyModule("scipy.special")
