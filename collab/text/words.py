"""Comparing text as people mean it: whatever its case, accents and word endings."""

import re
import unicodedata
from functools import lru_cache

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese; and Korean, which joins particles to its words."""

# These three are left for `re` to compile when first needed: most text is ASCII, and every command loads this.
_MARKS = "[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u00ad\ufe0f]"
# Not `\W`, which takes the vowel signs of Indian scripts for breaks.
_OTHER_BREAKS = "[\x80-\xbf\u060c\u061f\u0964\u2000-\u206f\u2190-\u21ff\u3000-\u3004\u3008-\u3020\u30fb]"
_RUN = f"([{_UNSPACED}]+)"

_STROKED = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
_ASCII_BREAKS = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))

_INFLECTION = re.compile(r"(?<=...)(?:ings?|ed|(?<![su])s)\Z")
_DERIVATION = re.compile(r"(?<=....)(?:at(?:e|ion)?|ion|ment)\Z")
_TAIL = re.compile(r"(?<=...)(?:ie|[eiy])\Z")
_ENDINGS = "(?:ie|[eiy])?(?:at(?:e|ion)?|ion|ment)?(?:e?s|ed|ings?)?"

_FILLERS = frozenset(re.split(" ", "a an and are as at be by for from in is it of on or the to we with"))


def fold(text: str) -> str:
    """In lower case, without accents, and with one spelling for characters that have several."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFC", re.sub(_MARKS, "", unicodedata.normalize("NFKD", text).casefold()))
    for letter, plain in _STROKED.items():
        text = text.replace(letter, plain)
    return text


def spaced(text: str) -> str:
    """Folded, with a space on either side of every word and of every run of a script that has none."""
    text = fold(text)
    if not text.isascii():
        text = re.sub(_RUN, r" \1 ", re.sub(_OTHER_BREAKS, " ", text))
    return f" {text.encode(errors='replace').translate(_ASCII_BREAKS).decode()} "


def is_unspaced(word: str) -> bool:
    return not word.isascii() and bool(re.match(_RUN, word))


def words(text: str) -> list[str]:
    """The telling words of a text, in order, each once. Without spaces, every two neighbours count as a word."""
    found = []
    for word in spaced(text).split():
        if len(word) > 2 and is_unspaced(word):
            found += [word[place : place + 2] for place in range(len(word) - 1)]
        elif word not in _FILLERS:
            found.append(word)
    return list(dict.fromkeys(found))


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """The start that an English word shares with its other forms: `migr` for migrate, migrating and migrations."""
    for ending in (_INFLECTION, _DERIVATION, _TAIL):
        word = ending.sub("", word, 1)
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] and word[-1].isalpha() else word


def stems(text: str) -> list[str]:
    return list(dict.fromkeys(map(stem, words(text))))


def forms(word: str) -> str:
    """A pattern for the forms of a word."""
    root = stem(word)
    if len(root) < 3 or not root.isalpha():
        return re.escape(word)
    return f"{re.escape(root)}(?:{re.escape(root[-1])}?{_ENDINGS}|{re.escape(word[len(root) :])})"
