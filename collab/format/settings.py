"""The front matter: the format's version and the project's settings."""

import json
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from collab.format import values as v
from collab.format.flattened_front_matter import FLATTENED, FLATTENED_STARTS, as_yaml, settings_in
from collab.format.frozen import FrozenDict
from collab.format.ids import PREFIX_PATTERN
from collab.format.record import Block, Fault

FORMAT_VERSION = 1
MAX_FRONT_MATTER_BYTES = 64 * 1024
MAX_LEASE_SECONDS = 30 * 86400
WORK_KINDS = ("plan", "review", "answer", "design", "build", "test")

_REVIEW_STRICTNESS: dict[str | None, int] = {"required": 1, "qa": 2}

_PLAIN_VALUE = r"[^\s\"'\[\]{}>|&*!#%](?:(?! #).)*"
_FLAT_LINE = re.compile(rf"([A-Za-z][\w -]*):[ \t]+({_PLAIN_VALUE})|#.*|")
_BARE_NAME = r"(?m)(?:(?<=[:,-] )|(?<=[\[,]))@(?=[\w.-]+ *(?:[,\]}]|$))"
_REVIEW = v.choice(
    "required",
    "optional",
    "qa",
    also={"yes": "required", "true": "required", "no": "optional", "false": "optional"},
)
_WORK = v.listing(v.choice(*WORK_KINDS))
_NAMES = v.listing(v.NAME)
_NOT_RESTORABLE = Fault(
    0,
    "flattened-front-matter",
    "a formatter such as mdformat has turned the front matter into a heading, and its settings cannot be read",
    "put the front matter back from git, and keep the formatter off this file",
)


class Role(NamedTuple):
    takes: tuple[str, ...]
    guidance: str = ""


class Settings(NamedTuple):
    project: str = ""
    prefix: str = "TASK"
    lease: int = 7200
    review: str = "optional"
    review_rounds: int = 3
    paused: bool = False
    team: str = "default"
    main_branch: str = ""
    roles: Mapping[str, Role] = MappingProxyType({})
    teams: Mapping[str, Mapping[str, tuple[str, ...]]] = MappingProxyType({})
    """For each named team, the agents in each role."""


class FrontMatter(Block):
    """The settings between two `---` lines, or what a formatter made of them. A file without any has an empty one."""

    def __init__(self, raw: bytes) -> None:
        super().__init__(raw)
        self.faults: list[Fault] = []
        self._lines = [line.rstrip() for line in raw.decode().split("\n")]
        self.is_flattened = is_flattened(raw)
        if self.is_flattened:
            self._unflatten()
        self._loaded = self._load()
        found = {}
        for key, value in self._loaded.items():
            if (name := v.word(key)) in _READERS and value != "":
                try:
                    found[name] = _READERS[name](value)
                except (ValueError, TypeError, AttributeError) as error:
                    self._add_fault(key, error)
        found.pop("collab", None)
        self.settings = Settings(**found)
        if self.is_flattened and self.faults:
            self.faults = [_NOT_RESTORABLE]

    def restored(self) -> "FrontMatter":
        """Return the front matter as it was before a formatter flattened it."""
        if not self.is_flattened:
            return self
        return FrontMatter(("\r\n" if b"\r\n" in self.raw else "\n").join(self._lines).encode())

    def near_misses(self) -> list[Fault]:
        """Return a fault for each unknown key that looks like a misspelt setting, and so silently does nothing."""
        from difflib import get_close_matches

        unknown = (key for key in self._loaded if v.word(key) not in _READERS)
        return [
            Fault(self._line_of(key), "near-miss", f"the setting {key!r} is unknown", f"did you mean {close[0]!r}?")
            for key in unknown
            if (close := get_close_matches(v.word(key), _READERS, 1, 0.8))
        ]

    def states(self, name: str) -> bool:
        """Whether the setting has a line, even if that gives its default."""
        return re.search(rb"(?im)^%s *:" % name.replace("_", "[_ -]").encode(), self.raw) is not None

    def has_only(self, *keys: str) -> bool:
        """Whether the front matter has no keys but these, and no comment."""
        return all(line.partition(b":")[0].strip().decode() in ("---", *keys) for line in self.raw.splitlines())

    def with_setting(self, key: str, value: str | None) -> "FrontMatter":
        """Return the front matter with one plain setting changed or added, or removed if `value` is None."""
        if self.is_flattened:
            return self.restored().with_setting(key, value)
        newline = "\r" if b"\r\n" in self.raw else ""
        lines = (self.raw.decode() or f"---\ncollab: {FORMAT_VERSION}\n---").split("\n")
        if value is not None and not re.fullmatch(r"[^\W\d](?:[\w .-]*\w)?", value):
            value = _quoted(value)
        new_lines = [] if value is None else [f"{key}: {value}{newline}"]
        if at := self._line_of(key):
            lines[at : at + 1] = new_lines
        else:
            lines[-1:-1] = new_lines  # Above the closing `---`.
        return FrontMatter("\n".join(lines).encode())

    def _unflatten(self) -> None:
        lines = as_yaml(settings_in(self.raw), _READERS)
        self._lines = ["---", *(lines or ()), "---"]
        if lines is None:
            self.faults.append(_NOT_RESTORABLE)

    def _line_of(self, key: str) -> int:
        """Return the number of the line that has this top-level key, or 0 if there is none."""
        keys = (v.word(line.partition(":")[0]) if line[:1].strip() else "" for line in self._lines)
        return next((number for number, each in enumerate(keys) if each == v.word(key)), 0)

    def _add_fault(self, key: str, error: Exception) -> None:
        if isinstance(error, _NewerFormat):
            message = f"the ledger has format {error}, and this Collab knows format {FORMAT_VERSION}"
            self.faults.append(Fault(self._line_of(key), "newer-format", message, "upgrade Collab"))
        else:
            hint = f"write {error}" if isinstance(error, ValueError) else "docs/format.md shows its shape"
            self.faults.append(Fault(self._line_of(key), "bad-setting", f"the setting {key!r} cannot be read", hint))

    def _load(self) -> dict[str, Any]:
        lines = self._lines[1:-1]
        flat = [_FLAT_LINE.fullmatch(line) for line in lines]
        if all(flat):  # The usual case, and importing YAML would cost a tenth of a command's time.
            return self._unique([(each[1], each[2]) for each in flat if each and each[1]])
        import yaml

        try:
            # YAML forbids a bare @, which is how everybody writes a name.
            text = "\n".join(line if '"' in line or "'" in line else re.sub(_BARE_NAME, "", line) for line in lines)
            loaded = yaml.load(text, yaml.BaseLoader) if len(self.raw) <= MAX_FRONT_MATTER_BYTES else None
            line, cause = 0, "it is not a list of `key: value` settings within 64 KB"
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            loaded = None
            line = mark.line + 1 if mark else 0
            cause = getattr(error, "problem", "it is not YAML")
        if isinstance(loaded, dict):
            return loaded
        hint = "fix the YAML; put a value with special characters in quotes"
        self.faults.append(Fault(line, "bad-front-matter", f"the front matter is broken: {cause}", hint))
        return {}

    def _unique(self, pairs: list[tuple[str, str]]) -> dict[str, str]:
        found: dict[str, str] = {}
        for key, value in pairs:
            if found.setdefault(key, value) != value:
                self.faults.append(Fault(self._line_of(key), "bad-setting", f"{key!r} is set twice", "keep one line"))
        return found


def is_flattened(raw: bytes) -> bool:
    """Whether this is front matter that a formatter has turned into a rule and a heading."""
    if not raw.startswith(FLATTENED_STARTS) or not re.fullmatch(FLATTENED, raw):
        return False
    return any(v.word(key) in _READERS for key, _ in settings_in(raw))


class _NewerFormat(ValueError):
    pass


def _quoted(value: str) -> str:
    """Quote a value for YAML, without backslashes if possible: Prettier prefers that, and mdformat would drop them."""
    if ('"' in value or "\\" in value) and value.isprintable() and "<" not in value:
        return "'" + value.replace("'", "''") + "'"
    return re.sub(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff<]", _unicode_escape, json.dumps(value, ensure_ascii=False))


def _unicode_escape(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def read_lease_seconds(text: str) -> int:
    seconds = int(v.read_seconds(text))
    if not 1 <= seconds <= MAX_LEASE_SECONDS:
        raise ValueError("a length of time from one second to 30 days")
    return seconds


def _read_version(text: str) -> int:
    version: int = v.COUNT.read(text.removesuffix(".0"))
    if version > FORMAT_VERSION:
        raise _NewerFormat(version)
    return version


def _read_prefix(text: str) -> str:
    if not re.fullmatch(PREFIX_PATTERN, text):
        raise ValueError("letters and digits, such as TASK")
    return text.upper()


def _read_branch(text: str) -> str:
    if not re.fullmatch(r"\w[\w./+-]{0,200}", text) or ".." in text:
        raise ValueError("a branch's name, such as develop")
    return text


def _read_roles(roles: Mapping[str, Any]) -> Mapping[str, Role]:
    return FrozenDict({v.word(name): _read_role(role) for name, role in roles.items()})


def _read_role(role: Any) -> Role:
    if isinstance(role, dict):
        return Role(_WORK.accept(role.get("takes", "")), role.get("guidance", "").strip())
    return Role(_WORK.accept(role))


def _read_teams(teams: Mapping[str, Any]) -> Mapping[str, Mapping[str, tuple[str, ...]]]:
    return FrozenDict({v.word(team): _read_team(members) for team, members in teams.items()})


def _read_team(members: Mapping[str, Any]) -> Mapping[str, tuple[str, ...]]:
    return FrozenDict({v.word(role): _NAMES.accept(names) for role, names in members.items()})


_READERS: dict[str, Any] = {
    "collab": _read_version,
    "project": str.strip,
    "prefix": _read_prefix,
    "lease": read_lease_seconds,
    "review": _REVIEW.read,
    "review_rounds": v.COUNT.read,
    "paused": v.FLAG.read,
    "team": v.word,
    "main_branch": _read_branch,
    "roles": _read_roles,
    "teams": _read_teams,
}


def review_strictness(level: str | None) -> int:
    """Rank a `review` setting, the project's or a task's. The stricter is the greater."""
    return _REVIEW_STRICTNESS.get(level, 0)
