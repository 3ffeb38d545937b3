"""A directive that repeats a task adds nothing, unless duplicates are allowed."""

from collab.compat.autonomous import add_directives

from support import hand_edit


def direct(project, *tasks, **options):
    return [each.id for each in add_directives(project, tasks, **options).records]


def test_a_repeat_is_known_whatever_its_id_even_if_it_was_just_typed(gemini, path):
    hand_edit(path, "## Tasks\n", "## Tasks\n\n- [ ] Schema\n")
    tasks = {"id": "KAN-1", "title": "Schema"}, {"id": "KAN-2", "title": "API", "depends_on": ["KAN-1"]}
    assert direct(gemini, *tasks) == ["TASK-001", "KAN-2"]
    assert gemini.show("KAN-2").record.depends_on == ("TASK-001",)


def test_a_duplicate_that_is_allowed_needs_no_id(gemini):
    assert [direct(gemini, {"title": "Schema"}, allow_duplicate=True) for _ in "12"] == [["TASK-001"], ["TASK-002"]]
