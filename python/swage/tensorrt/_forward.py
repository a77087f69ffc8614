"""Properties that forward to the C++ object in `_native`."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Forward(Generic[T]):
    """Calls `getter` and `setter` of the C++ object. `kind` converts what the getter returns."""

    def __init__(self, kind: Callable[[Any], T], getter: str, setter: str = "") -> None:
        self._kind = kind
        self._getter = getter
        self._setter = setter

    def __get__(self, owner: Any, cls: type | None = None) -> T:
        if owner is None:
            return self  # type: ignore[return-value]
        return self._kind(getattr(owner._native, self._getter)())

    def __set__(self, owner: Any, value: T) -> None:
        if not self._setter:
            raise AttributeError("this attribute cannot be set")
        getattr(owner._native, self._setter)(self._kind(value))


def option(kind: Callable[[Any], T], name: str) -> Forward[T]:
    """For getNAME and setNAME."""
    return Forward(kind, f"get{name}", f"set{name}")


class Strict:
    """Refuses to set an attribute that it lacks, so that no setting is lost in silence."""

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_") and not hasattr(type(self), name):
            raise AttributeError(f"Swage does not support {type(self).__name__}.{name}")
        super().__setattr__(name, value)
