"""Keeping secrets out of the ledger, which gets committed, and out of the log of refusals."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from collab.errors import Refused
from collab.format.text import text_filter, unescape
from collab.model.draft import Draft
from collab.model.redactions import Redactions
from collab.text.secret_shapes import MASK, Secret, find_secrets, mask_secrets, may_hold_secret

T = TypeVar("T")

TOKEN_PREFIX = "collab_"
TOKEN = re.compile(TOKEN_PREFIX + "[0-9a-f]{64}")
"""Collab's own access tokens."""


def masked(text: str) -> str:
    """Mask the secrets in a message or a log, including tokens that were upper-cased or cut short."""
    return mask_secrets(re.sub(f"(?i){TOKEN_PREFIX}[0-9a-f]{{16,}}", "[token]", text), any_case=True)


def quoted_token() -> Refused:
    """Return the error for a text that contains one of Collab's own access tokens."""
    return Refused("token-in-text", "the text holds an access token", "leave it out")


class SecretGuard:
    """Keeps new secrets out of one write. A secret that is already in the file is left alone.

    With `masking`, a new secret is masked when the operation reads its arguments, so a retry sees the same text that
    the first call stored. A redacted text is masked whoever writes it.
    """

    def __init__(self, draft: Draft, redactions: Redactions, *, masking: bool) -> None:
        self._draft, self._redactions, self._masking = draft, redactions, masking
        self._has_redacted = False
        self._kinds: dict[str, None] = {}

    def run(self, operation: Callable[[], T]) -> T:
        """Run the operation with the guard in force.

        Raises Refused for one of Collab's own tokens, and for a secret in a value that cannot be masked, such as a
        name.
        """
        previous = text_filter.set(self._mask if self._masking or self._redactions else None)
        try:
            answer = operation()
        finally:
            text_filter.reset(previous)
        for added in filter(may_hold_secret, self._draft.added_text()):
            self._check(unescape(added.decode()))
        if self._redactions and any(map(self._redactions.cleaned_lines, self._draft.added_text())):
            raise Refused("token-in-text", "a name, an ID or a keyword holds a text that was redacted", "leave it out")
        return answer

    def notices(self) -> list[str]:
        """Return what the caller must be told about the secrets and redacted texts that were found."""
        redacted = [f"Part of the text was redacted earlier, and is stored as {MASK}."] if self._has_redacted else []
        return redacted + self._notices_of_secrets()

    def _notices_of_secrets(self) -> list[str]:
        if not self._kinds:
            return []
        found = f"The text held {' and '.join(self._kinds)}"
        if self._masking:
            return [f"{found}, now stored as {MASK}: the ledger gets committed. Say where a secret is, not what it is."]
        return [f"{found}, stored as you typed it. The ledger gets committed: if the secret is real, take it out."]

    def _mask(self, text: str) -> str:
        if self._masking:
            text = mask_secrets(text, self._note_if_new)
        cleaned = self._redactions.clean_text(text)
        self._has_redacted |= cleaned != text
        return cleaned

    def _note_if_new(self, secret: Secret) -> bool:
        if secret.fingerprint in self._known:
            return False
        self._kinds[secret.kind] = None
        return True

    def _check(self, added: str) -> None:
        if TOKEN_PREFIX in added and any(token not in self._earlier_text for token in TOKEN.findall(added)):
            raise quoted_token()
        for secret in find_secrets(added):
            if self._note_if_new(secret) and self._masking:
                raise Refused("token-in-text", f"a name, an ID or a keyword holds {secret.kind}", "leave it out")

    @cached_property
    def _earlier_text(self) -> str:
        base = self._draft.base
        return unescape(b"\n".join(each.to_bytes() for each in (base, base.archive()) if each).decode())

    @cached_property
    def _known(self) -> set[str]:
        records = self._earlier_text.split("\n### ")  # Few records get past the quick test.
        return {secret.fingerprint for record in records for secret in find_secrets(record)}
