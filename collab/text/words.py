"""Comparing text while ignoring its case, accents and word endings."""

import re
import unicodedata
from functools import lru_cache

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese; and Korean, which joins particles to its words."""

# These three are left for `re` to compile when first needed: most text is ASCII, and every command loads this.
_ACCENTS = "[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u00ad\ufe0f]"
# Not `\W`, which takes the vowel signs of Indian scripts for breaks.
_OTHER_BREAKS = "[\x80-\xbf\u060c\u061f\u0964\u2000-\u206f\u2190-\u21ff\u3000-\u3004\u3008-\u3020\u30fb]"
_UNSPACED_RUN = f"([{_UNSPACED}]+)"

_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
_ASCII_BREAKS = bytes(code if code > 127 or chr(code).isalnum() else ord(" ") for code in range(256))
"""A translation table that turns ASCII punctuation into spaces."""

_INFLECTION = re.compile(r"(?<=...)(?:ings?|ed|(?<![su])s)\Z")
_DERIVATION = re.compile(r"(?<=....)(?:at(?:e|ion)?|ion|ment)\Z")
_FINAL_VOWEL = re.compile(r"(?<=...)(?:ie|[eiy])\Z")
_ENDINGS = "(?:ie|[eiy])?(?:at(?:e|ion)?|ion|ment)?(?:e?s|ed|ings?)?"

_STOP_WORDS = frozenset(re.split(" ", "a an and are as at be by for from in is it of on or the to we with"))


def fold(text: str) -> str:
    """Return the text in lower case, without accents, and with one spelling for characters that have several."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFC", re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", text).casefold()))
    for letter, plain in _PLAIN_LETTERS.items():
        text = text.replace(letter, plain)
    return text


def spaced(text: str) -> str:
    """Like `fold`, with a space on either side of every word, and of every run of a script without spaces."""
    text = fold(text)
    if not text.isascii():
        text = re.sub(_UNSPACED_RUN, r" \1 ", re.sub(_OTHER_BREAKS, " ", text))
    return f" {text.encode(errors='replace').translate(_ASCII_BREAKS).decode()} "


def is_unspaced(word: str) -> bool:
    """Whether it is in a script that puts no spaces between words."""
    return not word.isascii() and bool(re.match(_UNSPACED_RUN, word))


def words(text: str) -> list[str]:
    """A text's words in order, each once, without stop words such as "the".

    In a script without spaces, every two neighbouring characters count as a word.
    """
    found = []
    for word in spaced(text).split():
        if len(word) > 2 and is_unspaced(word):
            found += [word[start : start + 2] for start in range(len(word) - 1)]
        elif word not in _STOP_WORDS:
            found.append(word)
    return list(dict.fromkeys(found))


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """The start that an English word shares with its other forms: `migr` for migrate, migrating and migrations."""
    for ending in (_INFLECTION, _DERIVATION, _FINAL_VOWEL):
        word = ending.sub("", word, 1)
    ends_in_double_letter = len(word) > 3 and word[-1] == word[-2] and word[-1].isalpha()
    return word[:-1] if ends_in_double_letter else word


def stems(text: str) -> list[str]:
    return list(dict.fromkeys(map(stem, words(text))))


def forms(word: str) -> str:
    """A regular expression for the word and its other forms, such as its plural."""
    root = stem(word)
    if len(root) < 3 or not root.isalpha():
        return re.escape(word)
    return f"{re.escape(root)}(?:{re.escape(root[-1])}?{_ENDINGS}|{re.escape(word[len(root) :])})"
