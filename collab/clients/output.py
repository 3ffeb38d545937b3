"""What a headless client's output says: its cost, its last lines, and whether its provider refused it."""

import json
import re
from collections import deque
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from collab.clients.refusals import CLAUDE_ERRORS, Cause, ProviderRefusal, cause_in, delay_in
from collab.clients.settings_files import lookup
from collab.model.secrets import masked

TRY_LATER = 75
"""EX_TEMPFAIL: how a program of the user's own says that it met a rate limit."""

_LONGEST_LINE = 1 << 20
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class ClientOutput:
    """Follows one run's log as it grows, in constant memory. `private` maps text to what is shown instead."""

    def __init__(self, log: Path, private: Mapping[str, str]) -> None:
        self._private = private
        self.source = ""
        """The program that is writing to the log now."""
        self.cost: float | None = None
        self.tokens: int | None = None
        self._log = log
        self._position = 0
        self._lines: deque[str] = deque(maxlen=30)
        self._prints_events = False
        self._error = ""
        self._stated_cause: Cause | None = None
        self._resets_at: float | None = None

    def read(self, *, ended: bool = False) -> None:
        """Take in what was written since the last call."""
        if not self._log.exists():
            return
        with self._log.open("rb") as log:
            log.seek(self._position)
            while line := log.readline(_LONGEST_LINE):
                if not (ended or line.endswith(b"\n") or len(line) == _LONGEST_LINE):
                    break
                self._position += len(line)
                for text in self._parse_line(line.decode(errors="replace")):
                    self._keep(text)

    def _keep(self, text: str) -> None:
        ending = self.concealed(text)[-4000:].replace("\r", "\n")
        lines = _TERMINAL_CODES.sub("", ending).splitlines()
        self._lines.extend(line.rstrip()[:300] for line in lines if line.strip())

    def begin(self, source: str) -> None:
        """Start again for the next program that writes to the log."""
        self._lines.clear()
        self.source = source
        self._prints_events, self._error = False, ""
        self._stated_cause = self._resets_at = None

    def concealed(self, text: str) -> str:
        """Return the text with private parts replaced, and secrets masked."""
        for private, shown in self._private.items():
            text = text.replace(private, shown)
        return masked(text)

    def tail(self) -> str:
        """The last lines, with a client's events put into words."""
        return masked("\n".join(self._lines))

    def last_line(self) -> str:
        return self._lines[-1] if self._lines else "it printed nothing"

    def refusal(
        self, prompt: str, now: datetime, *, known_client: bool, exit_code: int | None = None
    ) -> ProviderRefusal | None:
        """Why the provider ended the run, if it did.

        Once a client prints events, only its error event is believed: its agent may well be working on rate limits.
        Before that, a `known_client`'s last three lines count, unless they only repeat its `prompt`.
        Any other program may be printing its tests' output, so it must exit with `TRY_LATER`.
        """
        if self._prints_events and self._error and (refusal := self._refusal_from_error(now)):
            return refusal
        last = [line for line in reversed(list(self._lines)[-3:]) if line.strip() not in prompt]
        if exit_code == TRY_LATER:
            text = " ⏎ ".join(last)
            cause: Cause = "quota" if cause_in(text) == "quota" else "rate limit"
            return ProviderRefusal(cause, f"exit code {TRY_LATER}", delay_in(text, now))
        if known_client and not self._prints_events:
            for line in last:
                if (found := cause_in(line)) and found != "outage":
                    return ProviderRefusal(found, line, delay_in(line, now))
        return None

    def _refusal_from_error(self, now: datetime) -> ProviderRefusal | None:
        """Read the refusal in an error event. A cause that Claude Code states as data wins over the message's words."""
        cause_by_wording = cause_in(self._error)
        cause = self._stated_cause or cause_by_wording
        if cause is None:
            return None
        seconds = delay_in(self._error, now)
        if cause == "rate limit" and (cause_by_wording == "quota" or self._resets_at):
            cause = "quota"
        if cause == "quota" and self._resets_at and self._resets_at > now.timestamp():
            seconds = self._resets_at - now.timestamp()
        return ProviderRefusal(cause, self.concealed(self._error).strip().partition("\n")[0][:300], seconds)

    def _parse_line(self, line: str) -> Iterator[str]:
        """Note any cost or error that the line reports, and yield its readable text."""
        try:
            event = json.loads(line) if line.startswith("{") else {}
        except (ValueError, RecursionError):
            event = {}
        match event:
            # Claude Code
            case {"type": "assistant", "message": {"content": [*blocks]}}:
                self._stated_cause = CLAUDE_ERRORS.get(str(event.get("error")))
                yield from (str(lookup(block, ("text",)) or lookup(block, ("name",)) or "") for block in blocks)
            case {"type": "rate_limit_event", "rate_limit_info": {**limit}}:
                # Past the limit, a subscription with extra usage goes on.
                reached = limit.get("status") == "rejected" and not limit.get("isUsingOverage")
                resets_at = limit.get("resetsAt")
                self._resets_at = resets_at if reached and isinstance(resets_at, int | float) else None
            case {"type": "result", "total_cost_usd": int() | float() as cost}:
                self.cost = cost
                self._add_tokens(event.get("usage"))
                status = f" (status {code})" if (code := event.get("api_error_status")) else ""
                self._error = f"{event.get('result', '')}{status}" if event.get("is_error") else ""
            # Codex
            case {"type": "item.completed", "item": {**item}}:
                yield str(next(filter(None, map(item.get, ("text", "command", "tool", "message"))), ""))
            case {"type": "turn.completed", "usage": usage}:
                self._add_tokens(usage)
            # Gemini CLI
            case {"type": "message", "role": "assistant", "content": str(text)} | {"tool_name": str(text)}:
                yield text
            case {"type": "result", "status": "success", "stats": usage}:
                self._add_tokens(usage)
            # Codex and Gemini CLI
            case {"type": "turn.failed" | "result", "error": {"message": str(message)}}:
                self._error = message
                yield message
            # opencode
            case {"sessionID": _, "part": {"text": str(text)} | {"tool": str(text)}}:
                yield text
            case {"type": "step_finish", "part": {"cost": int() | float() as cost, "tokens": usage}}:
                self.cost = (self.cost or 0) + cost
                self._add_tokens(usage)
            case {"type": "error", "sessionID": _, "error": {"data": {"message": str(message), **more}}}:
                self._error = message + (f" (status {code})" if (code := more.get("statusCode")) else "")
                yield self._error
            case {"type": "system" | "init" | "thread.started" | "step_start"}:
                pass
            case {"type": str()} if self._prints_events:
                pass
            case _:
                yield line
                return
        self._prints_events = True

    def _add_tokens(self, usage: Any) -> None:
        counts = [lookup(usage, (key,)) for key in ("input_tokens", "output_tokens", "input", "output")]
        sent, received = counts[:2] if counts[0] is not None else counts[2:]
        if isinstance(sent, int) and isinstance(received, int):
            self.tokens = (self.tokens or 0) + sent + received
