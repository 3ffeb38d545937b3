"""Bytes and values at the edge of the format: UTF-8 in a large file, and JSON of the wrong shape."""

import pytest

from collab import Invalid, Ledger, Task
from collab.format.document import _PIECE
from collab.format.kinds import BY_PREFIX
from collab.format.rewrite import accept


@pytest.mark.parametrize("padding", range(_PIECE - 4, _PIECE + 1))
def test_utf8_is_checked_across_the_pieces_of_a_large_file(padding):
    data = b"x" * padding + "🙂\nmore\n".encode()
    assert not Ledger.parse(data).document.damage
    assert [problem[:2] for problem in Ledger.parse(data + b"\xf0\x9f").document.damage] == [(3, "not-utf8")]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("title", True), ("title", ["a"]), ("description", {"a": 1}), ("criteria", 5), ("criteria", [["a"]])),
        *(("tags", True), ("tags", 5), ("tags", [{"a": 1}]), ("role", ["a"]), ("assigned_to", True)),
        *(("merge_into", ["a"]), ("lease", 5), ("fields", ["a"]), ("fields", {"a": [1]}), ("fields", {"a": {}})),
    ],
)
def test_json_of_the_wrong_shape_is_refused_in_plain_words(name, value):
    with pytest.raises(Invalid) as caught:
        accept(Task, {name: value})
    assert caught.value.code == "bad-value"
    assert "object" not in caught.value.hint


def test_json_of_a_natural_shape_becomes_text():
    assert accept(BY_PREFIX["BUG"], {"steps": ["Open", None, "Click"]}) == {"steps": "- Open\n- Click"}
    assert accept(Task, {"fields": {"a": None, "b": True, "c": 2}}) == {"fields": {"a": "", "b": "true", "c": "2"}}
