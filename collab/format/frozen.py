"""Objects that cannot be changed once they are made, so that a cache can hand them to anyone."""

from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Frozen:
    """Assigning to an attribute, or deleting one, raises AttributeError. A constructor fills `vars(self)`."""

    # Hidden from type checkers, which would otherwise let any attribute be assigned, even one that does not exist.
    if not TYPE_CHECKING:

        def __setattr__(self, name, value):
            raise AttributeError(f"a {type(self).__name__} never changes, so {name} cannot be set")

        def __delattr__(self, name):
            raise AttributeError(f"a {type(self).__name__} never changes, so {name} cannot be deleted")


class FrozenDict(dict[K, V]):
    """A dictionary whose mutating methods raise TypeError. Unlike a `MappingProxyType`, it is as fast to read."""

    __slots__ = ()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("this mapping never changes; make a copy with dict()")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)
