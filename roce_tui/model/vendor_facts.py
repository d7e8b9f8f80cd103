"""Facts that only one vendor's driver reads and understands."""

from typing import Any, TypeVar

T = TypeVar("T")


class VendorFacts(dict[type, Any]):
    """One record of each type, which that driver declares."""

    __slots__ = ()

    def of(self, kind: type[T]) -> T:
        """An empty one until it has been read."""
        if kind not in self:
            self[kind] = kind()
        record: T = self[kind]
        return record
