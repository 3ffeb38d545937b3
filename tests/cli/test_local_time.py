"""People type and see local time. The file and JSON keep UTC."""

import time
from datetime import UTC, datetime

import pytest

from support import cli


@pytest.fixture(autouse=True)
def in_seoul(monkeypatch, ann, clock):
    """One task, added at 05:00 on 2 January there, which is still 1 January in UTC."""
    if not hasattr(time, "tzset"):
        pytest.skip("a process cannot change its zone here")
    clock.now = datetime(2020, 1, 1, 20, 0, tzinfo=UTC)
    ann.add("Tables")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "KST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("since", "found"),
    [
        ("2020-01-02", 1),
        ("2020-01-02 05:01", 0),
        ("2020-01-02T00:00Z", 0),
        ("2020-01-01 20:00 UTC", 1),
        (datetime(2020, 1, 2, 5), 1),
        (datetime(2020, 1, 2, 6), 0),
        (datetime.min, 1),
    ],
)
def test_a_time_without_a_zone_is_local(ann, since, found):
    assert len(ann.log(id="1", since=since)) == found


def test_commands_show_local_time_while_json_and_the_file_keep_utc(path):
    assert "2020-01-02T05:00:00+09:00" in cli("log").out
    assert "2020-01-02T05:00:00+09:00" in cli("show", "1").out
    assert (
        "From 2020-01-02 00:00 to 2020-01-03 00:00 KST"
        in cli("report", "--since", "2020-01-02", "--until", "2020-01-03").out
    )
    assert cli("show", "1", "--json").json["created_at"] == "2020-01-01T20:00:00Z"
    assert "2020-01-01T20:00:00Z" in path.read_text(encoding="utf-8")
