"""Reading arguments as models send them, by the type that the tool declares. Pydantic checks the result.

Some models fill every optional argument with a blank, and some put lists and objects inside strings.
"""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date
from functools import cache
from textwrap import dedent
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict

from collab import schema
from collab.errors import Invalid

Many = list[str] | str
"""A list. Models also send a single string, which the library takes too."""

_SEARCH_TEXT, _RECORD_VALUES = object(), object()
SearchText = Annotated[str | None, _SEARCH_TEXT]
"""Text to look for. Here `null` and `none` are words like any other."""
RecordValues = Annotated[dict[str, Any], _RECORD_VALUES]
"""An object whose keys name the values of a record."""

_WORDS_FOR_NOTHING = frozenset({"null", "none", "undefined", "n/a", "-", "–", "—"})
_PACKAGING = " \t\n\"'`[]{},"
"""What a model may put around nothing, as in the strings `[]` and `"null"`."""
_BULLET = re.compile(r"(?:[-*+•]|[0-9]{1,3}[.)]) +(?:\[ \] +)?(?=\S)")
_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_INLINE_CODE = re.compile(r"(`{1,3})(?:json|python)? *(\[.*\]) *\1")
"""Matches a list that is marked as code on one line."""
_LIST_OPENERS = ("[", "(", '"', "'")
"""How a list can begin. Python also reads `"a", "b"` as one."""
_ZERO = re.compile(r"0+(?:\.0+)?")
_LARGEST_EXACT_INTEGER = 2**53
"""A client written in JavaScript will have rounded any larger integer."""
_ANNOTATIONS: dict[type | None, Any] = {
    list: Many | None,
    dict: dict[str, str] | None,
    int: float | None,
    float: float | None,
    bool: bool | None,
    str: str | None,
    date: str | None,
    None: Any,
}


class _Decimal(float):
    """A number from JSON inside a string, where its spelling is still known."""

    spelling: str

    def __new__(cls, spelling: str) -> "_Decimal":
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number


def read_arguments(
    given: Mapping[str, Any], annotations: Mapping[str, Any], required: Collection[str], where: str = ""
) -> dict[str, Any]:
    """The arguments without the optional ones that are blank. Unknown names are left for the check to refuse."""
    return _read_named(given, annotations, required, where, _is_padded(given, annotations, required))


def _is_padded(given: Mapping[str, Any], annotations: Mapping[str, Any], required: Collection[str]) -> bool:
    """Whether the model fills arguments that it has no use for: it sent every optional one, or blanks for most.

    `null` is no sign of that. A model that sends it for "not given" means something else by 0.
    """
    optional = [name for name in annotations if name not in required]
    sent = [name for name in optional if given.get(name) is not None]
    blanks = [name for name in sent if given[name] is False or _is_blank(given[name], annotations[name])]
    return len(sent) == len(optional) or len(blanks) > len(optional) / 2


def _read_named(
    given: Mapping[str, Any], annotations: Mapping[str, Any], required: Collection[str], where: str, is_padded: bool
) -> dict[str, Any]:
    found = {}
    for name, value in given.items():
        annotation = annotations.get(name, Any)
        if value is None:
            continue
        if name not in required and _is_blank(value, annotation):
            if not is_padded:
                _refuse_unclear_zero(name, value, annotation, where)
            continue
        value = _read(value, annotation, f"{where}{name}", is_padded)
        if name in required or not _is_blank(value, annotation):
            found[name] = value
    return found


def _refuse_unclear_zero(name: str, blank: object, annotation: Any, where: str) -> None:
    """Raise Invalid if the blank is a 0 that may mean something: P0, or the first task or criterion."""
    if blank is False or blank not in (0, "0"):
        return
    types, _ = _parts(annotation)
    takes_number = int in types or float in types
    if name == "priority":
        hint = f"give {'1' if takes_number else 'urgent'} for the highest priority, or leave it out"
    elif _takes_text(types):
        hint = 'IDs and criteria count from 1. Send a ref or other text in quotes ("0"), or leave it out'
    else:
        return
    raise Invalid("bad-argument", f"{where}{name} is 0, which could be a value or mean that there is none", hint)


def only_given(**values: object) -> dict[str, Any]:
    """The arguments that were not left out."""
    return {name: value for name, value in values.items() if value is not None}


def is_blank_name(value: object) -> bool:
    """Whether the value of the agent or project argument, which every tool takes, counts as left out."""
    return _is_blank(value, str | None)


def _is_blank(value: object, annotation: Any) -> bool:
    types, metadata = _parts(annotation)
    if value is None or value == [] or value == {}:
        return True
    if isinstance(value, str):
        return _is_blank_text(value.strip(), types, metadata)
    if isinstance(value, list):
        # In a list, 0 is no filler: it means the first task or criterion to a model that counts from there.
        return all(type(item) is not int and _is_blank(item, str | None) for item in value)
    if isinstance(value, dict):  # An object in which only the flags could not be left blank.
        return any(map(is_typeddict, types)) and all(each is False for each in value.values())
    return not value and bool not in types and Any not in types


def _is_blank_text(text: str, types: tuple[Any, ...], metadata: tuple[Any, ...]) -> bool:
    if not text or Any in types or _SEARCH_TEXT in metadata:
        return not text
    if types == (str,):  # A note or a summary, in which "None" says something.
        return text == "null"
    words = {word.strip(_PACKAGING) for word in _unfenced(text).lower().split()} - {""}
    is_zero = bool(_ZERO.fullmatch(text)) and (int in types or float in types)
    return words <= _WORDS_FOR_NOTHING or is_zero


@cache
def _parts(annotation: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The types that an annotation allows, and what `Annotated` says of them."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        types, metadata = _parts(arguments[0])
        return types, (*metadata, *arguments[1:])
    if origin in (Union, UnionType):
        found = list(map(_parts, arguments))
        return sum((types for types, _ in found), ()), sum((metadata for _, metadata in found), ())
    return (NoneType if annotation is None else annotation,), ()


def _list_among(types: tuple[Any, ...]) -> Any:
    return next((each for each in types if get_origin(each) is list), None)


def _takes_text(types: tuple[Any, ...]) -> bool:
    return str in types or any(get_origin(each) is Literal for each in types)


def _read(value: Any, annotation: Any, where: str, is_padded: bool) -> Any:
    types, metadata = _parts(annotation)
    listed = _list_among(types)
    keyed = next((each for each in types if is_typeddict(each) or get_origin(each) is dict), None)
    if listed and isinstance(value, list) and value and all(map(_is_packed_list, value)):
        # A client has wrapped the strings in a list, as the schema asks for one.
        value = [item for packed in value for item in _unpacked(packed, types, where)]
    if isinstance(value, str) and (listed or keyed):
        value = _unpacked(value, types, where)
    if isinstance(value, dict) and keyed:
        return _read_object(value, keyed, _RECORD_VALUES in metadata, where, is_padded)
    if listed and not (isinstance(value, str) and str in types):
        items = value if isinstance(value, list) else [value]
        return [_read(item, get_args(listed)[0], where, is_padded) for item in items if item not in (None, "")]
    if _takes_text(types):
        return _as_text(value, where)
    if isinstance(value, bool) and (int in types or float in types):
        raise Invalid(
            "bad-argument", f"{where} is {json.dumps(value)}, but takes a number", "give one, or leave it out"
        )
    return value


def _literal(text: str) -> Any:
    """The value that the text spells in JSON or Python, or None."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_float=_Decimal, strict=False)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        from ast import literal_eval

        return json.loads(json.dumps(literal_eval(text)))
    return None


def _is_packed_list(value: object) -> bool:
    """Whether it is a string that holds a list of texts, or a Markdown list of several."""
    if not isinstance(value, str):
        return False
    text = _unfenced(value)
    if len(_bullets(text)) > 1:
        return True
    items = _literal(text.strip()) if text.lstrip().startswith(_LIST_OPENERS) else None
    return isinstance(items, list) and bool(items) and all(isinstance(item, str) for item in items)


def _unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.strip())
    if fenced:
        return fenced[1]
    inline = _INLINE_CODE.fullmatch(text.strip())
    return inline[2] if inline else text


def _unwrapped(text: str) -> str:
    """The list inside a code fence, or inside a second pair of quotes. Any other text stays as it is."""
    inner = _literal(text) if text.startswith('"[') else _unfenced(text)
    return inner if _is_packed_list(inner) else text


def _bullets(text: str) -> list[str]:
    """The items of a Markdown list. An indented line continues its item. Any other text has no items."""
    items: list[str] = []
    for line in filter(str.strip, dedent(text).splitlines()):
        if _BULLET.match(line):
            items.append(_BULLET.sub("", line, 1).strip())
        elif items and line[0].isspace() and not _BULLET.match(line.lstrip()):
            items[-1] += f" {line.strip()}"
        else:
            return []
    return items


def _unpacked(text: str, types: tuple[Any, ...], where: str) -> Any:
    """The list or object that a string holds, as JSON, Python or Markdown. Any other string stays as it is."""
    takes_object = any(is_typeddict(each) or get_origin(each) is dict for each in types) or str not in types
    openers = ("[" if _list_among(types) else "") + ("{" if takes_object else "")
    packed = text.strip()
    if _list_among(types):
        packed = _unwrapped(packed)
        if items := _bullets(text) or _bullets(packed):
            return items
        packed = packed.strip()
        if _is_packed_list(packed):
            return _literal(packed)
    if not packed or packed[0] not in openers:
        return text
    if (value := _literal(packed)) is not None:
        return value
    if _list_among(types) and packed[1:].lstrip().startswith(('"', "'", "{")):
        message = f"{where} is a string that begins like a list or an object, but is no valid JSON"
        raise Invalid("bad-argument", message, "send a real list, not one inside a string")
    return text


def _read_object(
    given: dict[str, Any], annotation: Any, names_values: bool, where: str, is_padded: bool
) -> dict[str, Any]:
    if is_typeddict(annotation):
        return read_arguments(given, _keys_of(annotation), annotation.__required_keys__, f"{where}.")
    if names_values:
        found = _read_named(given, {name: _type_of_value(name) for name in given}, (), f"{where}.", is_padded)
        texts = [name for name in found if _type_of_value(name) is Any]
        return found | {name: _as_text(found[name], f"{where}.{name[:60]}") for name in texts}
    if get_args(annotation)[1] is str:
        return {
            name: json.dumps(value) if isinstance(value, bool) else _as_text(value, f"{where}.{name[:60]}")
            for name, value in given.items()
            if not _is_blank(value, Any)
        }
    return given  # The caller's own data.


@cache
def _keys_of(typed_dict: Any) -> dict[str, Any]:
    return get_type_hints(typed_dict, include_extras=True)


def _type_of_value(name: str) -> Any:
    """How a record takes the value of this name. `Any` is for prose, in which `null` or `[1, 2]` is text."""
    return _ANNOTATIONS[schema.value_type(name)]


def _as_text(value: Any, where: str) -> Any:
    """Convert a value to text. A float is refused, because JSON turns 1.10 into 1.1, which is another ID or version."""
    if isinstance(value, _Decimal):
        return value.spelling
    if isinstance(value, float) or (type(value) is int and abs(value) > _LARGEST_EXACT_INTEGER):
        message = f"{where} is the number {str(value)[:40]}, which may have lost digits on its way"
        raise Invalid("bad-argument", message, 'send it as a string, in quotes: "1.10"')
    return str(value) if type(value) is int else value
