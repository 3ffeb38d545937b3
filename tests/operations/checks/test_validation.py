"""What `validate` points out in the settings."""

from support import hand_edit


def test_a_misspelt_setting_is_pointed_out_on_its_line(ann, path):
    hand_edit(path, "collab: 1\n", "collab: 1\nreveiw: required\n")
    path.write_bytes(b"\n\n" + path.read_bytes())
    (problem,) = ann.validate()
    assert (problem.line, problem.code, problem.severity) == (5, "near-miss", "warning")
    assert "'review'" in problem.hint
