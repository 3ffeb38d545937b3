"""Reading a provider's error: why it refused a client, and for how long."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

Cause = Literal["rate limit", "quota", "login", "outage"]

CLAUDE_ERRORS: dict[str, Cause] = {
    "authentication_failed": "login",
    "oauth_org_not_allowed": "login",
    "account_on_hold": "login",
    "cloud_credential_error": "login",
    "billing_error": "quota",
    "rate_limit": "rate limit",
    "overloaded": "rate limit",
    "server_error": "outage",
}
"""The values of `error` in Claude Code's events that are no fault of the task."""

_WORDINGS: dict[Cause, str] = {
    "quota": r"usage limit|hit your \w* ?limit|quota (exceeded|exhausted)|exceeded your \w* ?quota"
    r"|exhausted your [\w ]*(quota|capacity)|insufficient_quota|credit balance is too low"
    r"|out of (extra usage|(usage )?credits)|spend cap",
    "rate limit": r"\brate[ _-]?limit(ed|s|_error|_exceeded|error)?\b|too many requests|resource_exhausted"
    r"|\boverloaded|\bat capacity|request a quota increase|\b(http|status|code|error)\W{0,3}(429|529)\b",
    "login": r"\b401 unauthorized|\bstatus 401\b|invalid[ \w-]*api[ -]key|api key (not valid|is missing|(has )?expired)"
    r"|not logged in|please run /login|set an auth method|token (could not be refreshed|(has been )?revoked)"
    r"|disabled organization|organization has been disabled|to use codex with your chatgpt plan",
    "outage": r"\b(status|error)\W{0,3}5\d\d\b|high demand|unavailable|connection (error|refused|reset|failed)"
    r"|(unable to|cannot) connect|fetch failed|stream disconnected|error sending request|request timed out",
}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(?:retry|again|resets?)[ -](?:in|after):? (\d[\w ,.]*)", re.IGNORECASE)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MOMENT = re.compile(
    r"(?:again|resets?)(?: at| on)? "
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,?(?: \d{{4}},?)?(?: at)? )?"
    r"(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d))?\s?(?P<half>[ap])m"
    r"(?: \((?P<zone>[\w/+-]{1,64})\))?",
    re.IGNORECASE,
)
_JUST_PASSED_SECONDS = 15 * 60
"""A time of day that passed so recently was meant for today: the limit is late, or a clock is wrong."""


class ProviderRefusal(NamedTuple):
    """A run that the model's provider ended, through no fault of the task."""

    cause: Cause
    message: str
    seconds: float | None
    """How long to wait, if the provider said."""


def cause_in(message: str) -> Cause | None:
    return next((cause for cause, pattern in _WORDINGS.items() if re.search(pattern, message, re.IGNORECASE)), None)


def delay_in(message: str, now: datetime) -> float | None:
    """The seconds that a message asks to wait: "retry after 30 s", "resets Jan 5, 5:51pm (Asia/Seoul)"."""
    if duration := _DURATION.search(message):
        amounts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[smhd])?", duration[1].lower())
        return sum(float(amount) * _UNITS[unit or "s"] for amount, unit in amounts)
    if moment := _MOMENT.search(message):
        # Providers leave the seconds out, so the limit ends within the minute that they name.
        seconds = _seconds_until(moment, now) + 60
        return seconds if seconds > 60 else None
    return None


def _seconds_until(moment: re.Match[str], now: datetime) -> float:
    """Return the seconds until the moment. That is zero or less if it has passed, or does not exist."""
    local_now = datetime.fromtimestamp(now.timestamp(), _zone(moment["zone"]))
    hour = int(moment["hour"]) % 12 + (12 if moment["half"].lower() == "p" else 0)
    today = local_now.replace(hour=hour, minute=int(moment["minute"] or 0), second=0, microsecond=0)

    def until(then: datetime) -> float:
        return then.timestamp() - now.timestamp()

    if not moment["month"]:
        return until(today) if until(today) > -_JUST_PASSED_SECONDS else until(today + timedelta(days=1))
    month, day = _MONTHS.index(moment["month"].lower()) + 1, int(moment["day"])
    candidates = []
    for year in (today.year - 1, today.year, today.year + 1):
        with suppress(ValueError):
            candidates.append(until(today.replace(year=year, month=month, day=day)))
    return min(candidates, key=abs, default=0)


def _zone(name: str | None) -> tzinfo | None:
    """Return the time zone with this name, or None for this machine's zone."""
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
