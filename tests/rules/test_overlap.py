"""Tasks that touch the same files."""


def test_next_avoids_an_overlap_and_claim_names_it(ann, claude, codex):
    files = {"Schema": "src/db/**", "Index": "src/db/users.py", "Docs": "docs"}
    ann.add([{"title": title, "files": [path]} for title, path in files.items()])
    assert (claude.next().record.id, codex.next().record.id) == ("TASK-001", "TASK-003")
    third = ann.acting_as("@third")
    assert third.next().notes == ("TASK-002 shares files with TASK-001.",)
    assert third.claim("2").notes == ("@claude is working on src/db/** too, for TASK-001.",)
