"""Access tokens of an OAuth 2.1 authorization server, in the form of JWTs."""

import hashlib
import json
import logging
import re
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit
from urllib.request import urlopen

import jwt
from mcp.server.auth.provider import AccessToken

from collab import schema
from collab.errors import Invalid, Unavailable
from collab.serving.remote import READ, WRITE

from .address import check_url

_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
"""Only asymmetric algorithms. With any other, whoever can read the published keys could sign."""
_TIMEOUT = 10

_log = logging.getLogger(__name__)


class Issuer:
    """Finds the issuer's keys when it is made, and raises CollabError if it cannot."""

    def __init__(self, url: str, audience: str, agent_claim: str = "sub") -> None:
        metadata = _discover(check_url(url, "the issuer"))
        self.url: str = metadata["issuer"]
        self.audience, self._agent_claim = audience, agent_claim
        self._keys = jwt.PyJWKClient(check_url(str(metadata.get("jwks_uri")), "its jwks_uri"), timeout=_TIMEOUT)

    def verify(self, token: str) -> AccessToken | None:
        """What the token grants, if it is good. It may block, and raises Unavailable if the keys cannot be had."""
        try:
            claims = jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token),
                _ALGORITHMS,
                issuer=self.url,
                audience=self.audience,
                # Our clock may be behind the issuer's, and a token that has only just been issued is good.
                options={"require": ["exp", self._agent_claim], "verify_iat": False},
            )
        except jwt.PyJWKClientConnectionError as error:
            raise Unavailable("issuer-unreachable", f"cannot get the keys of {self.url}", "try again") from error
        except jwt.PyJWTError as error:
            _log.warning("Refused a token: %s", type(error).__name__)
            return None
        scopes = claims.get("scope") or claims.get("scp") or ""
        granted = set(map(str, scopes)) if isinstance(scopes, list) else set(str(scopes).split())
        return AccessToken(
            token=token,
            client_id=str(claims.get("client_id") or claims.get("azp") or ""),
            scopes=_known_scopes(granted),
            expires_at=int(claims["exp"]),
            subject=agent_name(str(claims[self._agent_claim])),
        )


def _known_scopes(granted: set[str]) -> list[str]:
    """Collab's scopes among those granted. Writing implies reading."""
    if WRITE in granted:
        return [READ, WRITE]
    return [READ] if READ in granted else []


def agent_name(subject: str) -> str:
    """Return the subject if it is a valid name, or else derive a name that no other subject gets."""
    try:
        if (name := schema.agent_name(subject)) in (subject, f"@{subject}"):
            return name
    except Invalid:
        pass
    digest = hashlib.sha256(subject.encode(errors="backslashreplace")).hexdigest()[:12]
    words = "-".join(re.findall("[a-z0-9]+", subject.lower()))[:32].rstrip("-")
    return f"@{words or 'agent'}_{digest}"


def _discover(issuer: str) -> dict[str, Any]:
    """The issuer's metadata, from the places that RFC 8414 and OpenID Connect give it."""
    parts = urlsplit(issuer.rstrip("/"))
    origin = f"{parts.scheme}://{parts.netloc}"
    places = (
        f"{origin}/.well-known/oauth-authorization-server{parts.path}",
        f"{origin}/.well-known/openid-configuration{parts.path}",
        f"{origin}{parts.path}/.well-known/openid-configuration",
    )
    cause = ""
    for place in dict.fromkeys(places):
        try:
            with urlopen(place, timeout=_TIMEOUT) as response:
                check_url(response.url, "its metadata at")
                metadata: dict[str, Any] = json.load(response)
            if metadata["issuer"].rstrip("/") == issuer.rstrip("/"):
                return metadata
            cause = f"it calls itself {metadata['issuer']!r}"
        except (OSError, HTTPException, ValueError, KeyError, TypeError, AttributeError) as error:
            cause = cause or str(error)
    raise Unavailable("issuer-unreachable", f"cannot get the metadata of {issuer}: {cause}", "check --issuer")
