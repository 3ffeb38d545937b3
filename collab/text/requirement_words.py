"""The words and signs by which requirements documents mark phases, work, criteria and progress."""

import re

from collab.text import requirement_languages

_ORDINAL = r"(?:\d+(?:\.\d+)*[a-z]?|[ivx]{1,5}|[a-hn]|zero|one|two|three|four|five|six|seven|eight|nine|ten)(?![\w+])"
_UNIT = rf"(?:phase|milestone|sprint|stage|iteration|wave|epic|week|month|{requirement_languages.PHASE})"
_NUMBERED = re.compile(
    rf"(?:.*\((?=[^()]*\)$))?(?P<unit>{_UNIT})s?[ -]?#?(?P<number>{_ORDINAL})"
    r"|(?P<short>m\d{1,3})(?=$|\s*[:.(–—-])"
    r"|(?P<cjk>第\s*[\d一二三四五六七八九十]+\s*[阶階]段|(?:[阶階]段|フェーズ|マイルストーン|里程碑)\s*[\d一二三四五六七八九十]+|\d+\s*단계)",
    re.IGNORECASE,
)
_UNNUMBERED = re.compile(
    r"(?:phase|milestone)\s*[:–—-]\s*\S|(?:first|second|third|final) (?:phase|milestone)\b", re.IGNORECASE
)
_RELEASE = re.compile(
    r"(?:p\d\b|q[1-4]\b|(?:post-)?mvp\b|alpha\b|beta\b|v\d+(?:\.\d+)*\b|(?:release|version) v?\d|\d+\.\d+ release\b)",
    re.IGNORECASE,
)
_VERSION = re.compile(r"(post[- ])?(?:\b(alpha|beta)\b|(?<![\w.])v?(\d{1,4})\.(\d{1,4})\b)", re.IGNORECASE)
_SECTION_NUMBER = re.compile(
    r"(?:\d+(?:\.\d+)*[.)]?|[IVX]+\.)\s+(?![-–—]|[Rr]elease$|[Rr]elease \()"
    r"|(?:\d+(?:[.．]\d+)*|第?[一二三四五六七八九十]+)[.．、](?=\s*[^\x00-\x7f\d])\s*|第\s*\w{1,3}\s*章[\s:：]*"
)
_SERIES = re.compile(r"(?P<word>[^\W\d]+)[ -]?(?:№ ?|#)?(?:\d{1,3}|(?<= )[IVX]+)\b(?!\.\d)")


def _any_case(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


SCHEDULE = _any_case(
    r"(?:[\w.&/-]+ ){0,3}(?:roadmap|milestones|phases|sprints|(?:release|implementation|delivery|project|development)"
    r" (?:plan|checklist|schedule|timeline|stages|order))(?: (?:\(.*|(?:&|and) .*|overview))?$|timeline$"
)
"""A heading whose parts are phases."""
NON_GOALS = _any_case(
    r"(?:\w+ )?(?:non[- ]?goals?|out[- ]of[- ]scope|not in scope|exclusions|won[’']?t (?:have|do|fix|build)"
    r"|will not (?:have|do|build)|not (?:doing|planned|included))\b|what .*\b(?:not|won[’']t)\b"
    r"|.*\((?:out of scope|won[’']?t (?:have|do)|not planned|cancell?ed)\)"
    rf"|{requirement_languages.NON_GOALS}"
)
NEVER_WORK = _any_case(
    rf"{NON_GOALS.pattern}|(?:table of contents|contents|toc|glossary|references|open questions|excluded|sign[- ]?offs?"
    r"|change ?log|(?:revision|version|document) history|legend)$"
    rf"|{requirement_languages.REFERENCE}"
)
"""Nothing under such a heading is a task, not even a checkbox."""
_QUALIFIER = (
    r"(?:(?:technical|implementation|design|key|main|primary|high-level|phase|sprint|milestone|estimated|current"
    r"|external|known|important|additional|business|required|project) )?"
)
BACKGROUND = _any_case(
    rf"{_QUALIFIER}(?:notes?|overview|summary|background|context|rationale|description|goals?|objectives?|purpose"
    r"|risks?(?: (?:&|and) \w+)?|assumptions|constraints|dependencies|prerequisites|tech(?:nology)? stack|decisions"
    r"|technologies|resources|team|timeline|duration|effort|estimates?|status|examples?|files)$"
    r"|what[’']?s working|why\b"
    rf"|{requirement_languages.BACKGROUND}|{requirement_languages.ASIDE}"
)
"""Plain bullets under such a heading describe; they are not work."""
ASIDE = _any_case(
    rf"{_QUALIFIER}(?:risks?\b|assumptions|constraints|dependenc|notes$|decisions|resources|team$|budget|costs?\b)"
    rf"|{requirement_languages.ASIDE}"
)
"""A chapter such as Risks. It may have a part for each phase, but those parts add no work to the phases."""
ACCEPTANCE = _any_case(
    r"(?:acceptance(?: criteri(?:a|on)| tests?| scenarios)?|ac|done when|definition of done|dod)$"
    rf"|{requirement_languages.ACCEPTANCE}"
)
CRITERIA = _any_case(
    rf"(?:(?:{_UNIT} \S+|mvp|overall|project|key) )?(?:{ACCEPTANCE.pattern}"
    r"|(?:(?:acceptance|success|exit|completion|done|release|validation|test) )?criteria|success(?: metrics)?"
    r"|verification|checkpoint)(?: by phase| \(.*\))?$"
)
DELIVERABLES = _any_case(r"(?:\w+ )?(?:deliverables?|outcomes?)$")
TASK_COLUMN = _any_case(
    r"(?:task|work item|item|feature|requirement|(?:user )?story|deliverable|action)s?(?: name)?$"
    rf"|(?:{requirement_languages.TASK})[ns]?$"
)
PHASE_COLUMN = _any_case(rf"(?:{_UNIT}|release|version)s?$")
SPECIFICATION = _any_case(
    r".*\b(?:introduction|overview|summary|background|goals?|objectives?|purpose|scope|requirements?|features?|users?"
    r"|audience|personas?|stories|architecture|stack|constraints|assumptions|risks?|metrics)\b"
)
"""A chapter of an English specification. Its number gives the order of reading, not of work."""
_NOT_A_STEP = _any_case(
    r"(?:appendix|annex[eo]?|anhang|option|opci[óo]n|variante?|alternativ[ea]|example|beispiel|ejemplo|persona|risk"
    r"|risiko|riesgo|goal|ziel|objective|objetivo|question|scenario|figure|table|chapter|section|v|p|q|version|release)$"
)

LABEL = re.compile(
    r"\[?(?:(?i:task|story|user story|step|feature|requirement) #?[A-Z]{0,5}-?\d+(?:\.\d+)*[a-z]?"
    r"|(?:[A-Z]{1,5}-){1,2}\d+(?:\.\d+)*(?=\]|\s*[:.–—-]\s)|(?:T|US|FR|NFR|REQ|TASK)-?\d+(?:\.\d+)*|\d+(?:\.\d+)+)"
    r"\]?(?=[\s:.)]|$)"
)
"""An item's short name at the start of its title."""
TASK_HEADING = re.compile(
    rf"(?i:task|story|user story|{requirement_languages.TASK})\s*(?:#?[A-Z]*-?\d|:)|\[?(?:T|US|FR|REQ|TASK)-?\d"
)

_TICKS = "✅✔✓☑"
_EMOJI = r"[\u2190-\u21ff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\U0001f000-\U0001faff\ufe0f\u200d]"
_ENDED = r"(?:fully )?(?:done|completed?|finished|implemented|shipped|delivered)"
_LEADING_EMOJI = re.compile(rf"(?:(?:\d\ufe0f?\u20e3|{_EMOJI})\s*)+")
_STATE = rf"{_ENDED}|in progress|partial|pending|planned|todo|not started|current|next"
_TRAILING_STATE = re.compile(
    rf"(?:\s[—–-]|:)?\s*[(\[]?(?<!\u200d)(?P<sign>[{_TICKS}🎯🚧🔧⏳🔄⬜❌])\ufe0f?\s*(?P<words>(?:(?:{_STATE})\b|[()\]—–-]).*|)$"
    rf"|\s[(\[](?P<word>{_STATE})[)\]]$"
    r"|(?:\s[—–-]\s|:\s(?=(?-i:[A-Z])))(?P<bare>done|completed?|partial|in progress)$",
    re.IGNORECASE,
)
_DONE = _any_case(rf"[{_TICKS}]\ufe0f?\s*$|(?:[{_TICKS}]\ufe0f?\s*)?(?:{_ENDED}|closed|100 ?%|\[x\])(?!\w)")
_STRUCK = re.compile(r"(`[^`]*`)|~~[^~]+~~")
_NOT_YET = _any_case(r"current|next|progress|partial|ready|planned|pending|approved|started")
_CANCELLED = _any_case(r"\W*(?:cancell?ed|dropped|won[’']?t|out of scope|rejected|removed)")
_PRIORITIES = {
    "urgent": "urgent critical blocker p0",
    "high": "high highest must p1",
    "low": "low could nice p3",
    "lowest": "lowest p4",
}
_PRIORITY_OF = {word: priority for priority, words in _PRIORITIES.items() for word in words.split()}


def without_state(text: str) -> tuple[str, bool]:
    """Remove a title's emoji and its note of progress. Return the rest, and whether they said that it is done."""
    emoji = _LEADING_EMOJI.match(text)
    # In front of a line, a plain check mark is mostly a bullet.
    done = bool(emoji and set(emoji[0]) & set(_TICKS) - {"✓"})
    text = text[emoji.end() :] if emoji else text
    if (found := _TRAILING_STATE.search(text, max(0, len(text) - 80))) and found.start():
        if found["sign"]:
            done = done or (found["sign"] in _TICKS and not _NOT_YET.search(found["words"]))
        else:
            done = done or says_done(found["word"] or found["bare"])
        text = text[: found.start()]
    return text.strip().rstrip(":：").strip(), done


def without_struck(text: str, done: bool) -> str:
    """A title without its struck-out words.

    If the whole title is struck out, it is kept for work that is `done`. Otherwise it was cancelled, and is empty.
    """
    rest = " ".join(_STRUCK.sub(r"\1", text).split())
    if rest != text and (text.startswith("~~") or rest.endswith(":") or LABEL.fullmatch(rest)):
        return text.replace("~~", "") if done else ""
    return rest


def says_done(status: str) -> bool:
    status = status.strip()
    return bool(_DONE.match(status)) or (status[:1] in tuple(_TICKS) and not _NOT_YET.search(status))


def says_cancelled(status: str) -> bool:
    return bool(_CANCELLED.match(status))


def priority_in(text: str) -> str:
    first_words = re.findall(r"\w+", text.lower())[:2]
    return next((_PRIORITY_OF[word] for word in first_words if word in _PRIORITY_OF), "medium")


def unnumbered(heading: str) -> str:
    """A heading without its section number. The number of a release, as in `1.1 - Sharing`, stays."""
    found = _SECTION_NUMBER.match(heading)
    return heading[found.end() :] if found else heading


def phase_label(title: str) -> str:
    """`phase 2` for `Phase 2: Sharing` and for `Sharing (Phase 2)`. Empty if the title numbers no phase."""
    found = _NUMBERED.match(title)
    if not found:
        return ""
    return (f"{found['unit']} {found['number']}" if found["unit"] else found[0]).casefold()


def series_of(title: str) -> str:
    """Return the word before a title's step number, in any language: `vaihe` for `Vaihe 2: Kassa`. May be empty."""
    found = _SERIES.match(title)
    if not found or _NOT_A_STEP.match(found["word"]) or TASK_HEADING.match(title):
        return ""
    return found["word"].casefold()


def names_phase(title: str) -> bool:
    return bool(phase_label(title) or _UNNUMBERED.match(title))


def names_release(title: str) -> bool:
    """Whether the title is like `MVP`, `v1.2` or `P0`. That counts as a phase if the document has no other phases."""
    return bool(_RELEASE.match(title))


def release_in(title: str) -> tuple[int, int, bool] | None:
    """A key that sorts titles by the release that they mention: alpha, beta, 1.0, post-1.0, 1.1."""
    found = _VERSION.search(title)
    if not found:
        return None
    number = (int(found[3]), int(found[4])) if found[3] else (-1, int(found[2].lower() == "beta"))
    return *number, bool(found[1])


def label_key(label: str) -> str:
    """Normalise a label, so that `Task 2.3` equals `#2.3`, and `T-01` equals `t1`."""
    text = re.sub(r"^(?:tasks?|steps?|story|user story|feature|requirement) |[\[\]#-]", "", label.strip().lower())
    return re.sub(r"(?<![\d.])0+(?=\d)", "", text.rstrip("."))
