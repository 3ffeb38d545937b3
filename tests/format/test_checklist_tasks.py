"""What a person types as a task is one, or else every list points to its line."""

import pytest

from support import cli, connect, errors, hand_edit


def line_of(path, text):
    return next(number for number, line in enumerate(path.read_text("utf-8").split("\n"), 1) if text in line)


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_box_at_the_end_of_tasks_is_a_task(ann, path, gap, newline):
    ann.add("Tables", criteria=["indexed"])
    hand_edit(path, "\n\n## History", f"{gap}- [ ] Idea\n  - [ ] measured\n- [x] Old idea\n\n## History")
    path.write_bytes(path.read_bytes().replace(b"\n", newline.encode()))
    expected = [("Tables", "todo", 1), ("Idea", "todo", 1), ("Old idea", "done", 0)]

    assert [(task.title, task.status, len(task.criteria)) for task in ann.list().records] == expected
    ann.comment("1", "Noted")
    assert [(task.title, task.status, len(task.criteria)) for task in ann.list().records] == expected
    assert path.read_text("utf-8").count("Idea") == 1
    assert not errors(ann)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("old", "new", "culprit"),
    [
        ("## History", "### Benchmarks\n\n- status: needs design\n\n## History", "needs design"),
        ("\n### TASK-002", "- [ ] Idea\n\n### TASK-002", "Idea"),
        ("## History", "## History\n\n- [ ] Idea", "Idea"),
    ],
)
async def test_lists_point_to_what_cannot_be_read_as_a_task(ann, path, old, new, culprit):
    ann.add([{"title": "Tables"}, {"title": "Login"}])
    hand_edit(path, old, new)
    pointer = f"Line {line_of(path, culprit)}: "

    assert pointer in cli("status").out
    assert pointer in cli("list").err
    assert pointer in cli("inbox").err
    async with connect(path, "@claude") as agent:
        assert pointer in await agent.list()
