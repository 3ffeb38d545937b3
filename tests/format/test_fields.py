"""JSON values for fields: natural shapes are accepted, and others are refused in plain words."""

import pytest

from collab import Invalid, Task
from collab.format.caller_values import accept
from collab.format.kinds import BY_PREFIX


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
