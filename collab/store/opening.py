"""Choosing the store for a ledger."""

from functools import cached_property

from collab.store.base import Store
from collab.store.file_store import FileStore
from collab.store.location import Location


class Stores:
    """The choice is made at every call, so that a running server follows `collab share` and `--stop`."""

    def __init__(self, location: Location) -> None:
        self.local = FileStore(location)
        self._switch = location.sharing

    def current(self) -> Store:
        return self._shared if self._switch.exists() else self.local

    @cached_property
    def _shared(self) -> Store:
        from collab.store.shared.store import SharedStore

        return SharedStore(self.local)
