"""Heavy libraries and rare steps, imported on first use so that a small job starts quickly."""

from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

__all__ = ["msgspec", "on_use", "pa", "pc", "sparse", "special"]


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


if TYPE_CHECKING:
    import msgspec
    import pyarrow as pa
    import pyarrow.compute as pc
    from scipy import sparse, special
else:
    msgspec = _LazyModule("msgspec")
    pa = _LazyModule("pyarrow")
    pc = _LazyModule("pyarrow.compute")
    sparse = _LazyModule("scipy.sparse")
    special = _LazyModule("scipy.special")
