"""Objects that cannot be changed once they are made, so that a cache can hand them to anyone."""

from typing import TYPE_CHECKING


class Frozen:
    """Assigning to an attribute, or deleting one, raises AttributeError. A constructor fills `vars(self)`."""

    # Hidden from type checkers, which would otherwise let any attribute be assigned, even one that does not exist.
    if not TYPE_CHECKING:

        def __setattr__(self, name, value):
            raise AttributeError(f"a {type(self).__name__} never changes, so {name} cannot be set")

        def __delattr__(self, name):
            raise AttributeError(f"a {type(self).__name__} never changes, so {name} cannot be deleted")
