"""Regular expressions that are compiled when they are first used.

Every command loads some sixty and needs half of them. Compiling the rest would add a twentieth to its time.
"""

import re
from typing import Any, AnyStr, cast


class _Lazy:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        # Kept on the instance, so that later calls cost no more than on the compiled pattern.
        member = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return member


def lazy_pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Like `re.compile`, for a module's constant. Use its methods: the functions of `re` do not take it."""
    return cast(re.Pattern[AnyStr], _Lazy(source, flags))
