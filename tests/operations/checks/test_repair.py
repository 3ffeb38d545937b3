"""`collab repair` fixes what can mean only one thing."""

import pytest

from support import cli, errors, git, write_ledger

BROKEN = """
    ## Tasks

    - [ ] Jotted

    ### TASK-001 · Finished
    * Status: Done
    * Claimed by: claude

    ### TASK-002 · Pasted
    - status: todo
    - depends on: TASK-001, TASK-005

    ### TASK-002 · Pasted
    - status: todo
    - depends on: TASK-001, TASK-005

    ### TASK-003 · One
    - status: todo
    - depends on: TASK-005

    ### TASK-004 · Another
    - status: todo

    ### TASK-004 · Yet another
    - status: todo

    ## History

    - 2027-01-01T09:00:00Z @ann deleted TASK-005 (k7f3q2xd): Gone
    """


def test_repair_shows_its_diff_and_mends_in_one_run(ann, path):
    write_ledger(path, BROKEN)
    before = path.read_bytes()
    preview = cli("repair", "--dry-run")
    assert (preview.code, path.read_bytes()) == (0, before)
    assert "-* Claimed by: claude" in preview.out
    result = cli("repair", "-f", "--json")
    assert result.code == 0
    assert not ann.validate()
    assert [task.title for task in ann.list().records] == [
        "Finished",
        "Pasted",
        "One",
        "Another",
        "Yet another",
        "Jotted",
    ]

    (path.parent / "old").mkdir()
    (path.parent / "old" / "COLLAB.md").write_bytes(before)
    (path.parent / "patch").write_bytes(result.json["diff"].encode() + b"\n")
    git(path.parent / "old", "apply", "-p0", "--unidiff-zero", "../patch")
    assert (path.parent / "old" / "COLLAB.md").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    "text",
    [
        "### TASK-001 · A\n- status: dnoe\n",
        "### TASK-001 · A\n- status: todo\n- depends on: TASK-099\n",
        "### TASK-001 · A\n### TASK-001 · B\n### TASK-002 · C\n- depends on: TASK-001\n",
    ],
)
def test_repair_leaves_what_could_be_meant_in_two_ways(ann, path, text):
    write_ledger(path, text)
    assert cli("repair").code == 1
    assert path.read_bytes() == text.encode()
    assert errors(ann)


def test_repair_leaves_a_valid_ledger_alone(ann, claude, path):
    claude.claim(ann.add("Schema").record.id, lease=1)
    before = path.read_bytes()
    assert cli("repair").code == 0
    assert path.read_bytes() == before
