import pytest

from collab.git.memo import remembered, stamp_of


def test_an_answer_is_kept_until_a_file_changes(tmp_path):
    memo, watched, answers = tmp_path / "memo", tmp_path / "HEAD", iter(range(9))

    def ask():
        return remembered(memo, stamp_of([watched]), answers.__next__)

    assert (ask(), ask()) == (0, 0)
    watched.write_text("main")
    assert (ask(), ask()) == (1, 1)
    watched.unlink()
    assert ask() == 2


@pytest.mark.parametrize("text", [b"", b'["stamp", tr', b"1234abcd yes\n", b"12", b"\xff"])
def test_a_memo_that_cannot_be_read_is_replaced(tmp_path, text):
    (tmp_path / "memo").write_bytes(text)
    assert remembered(tmp_path / "memo", "stamp", lambda: "asked") == "asked"
    assert remembered(tmp_path / "memo", "stamp", lambda: "asked again") == "asked"


def test_no_folder_is_made_for_a_memo(tmp_path):
    assert remembered(tmp_path / "state" / "memo", "stamp", lambda: "asked") == "asked"
    assert not (tmp_path / "state").exists()
