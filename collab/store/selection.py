"""Choosing between the local store and the shared one."""

from functools import cached_property

from collab.store.file_store import FileStore
from collab.store.interface import Store
from collab.store.location import Location


class StoreSelector:
    """Both stores of a ledger. It chooses at every call, so that a running server follows `collab share [--stop]`."""

    def __init__(self, location: Location) -> None:
        self.local = FileStore(location)
        self._sharing_file = location.sharing

    def current(self) -> Store:
        return self._shared if self._sharing_file.exists() else self.local

    @cached_property
    def _shared(self) -> Store:
        from collab.store.shared.store import SharedStore

        return SharedStore(self.local)
