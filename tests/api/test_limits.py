"""An input past a stated limit is refused and changes nothing; one at the limit is taken."""

import pytest

from support import cli, connect
from support.oversized_inputs import EXCESSES, KB

SLOW = ("an import's records", "a plan's tasks", "a note of 60 MB", "a write that takes the ledger past 64 MB")
"""These are left to `make soak`."""


def state(path):
    return path.stat().st_size, path.stat().st_mtime_ns


@pytest.mark.anyio
@pytest.mark.parametrize("name", [name for name in EXCESSES if name not in SLOW and "2 GB" not in name])
async def test_an_input_past_a_limit_is_refused(name, path, ann):
    excess = EXCESSES[name]
    ann.add("First")
    excess.prepare(path.parent)
    before = state(path)
    result = cli(*excess.command.split())
    assert result.code and f"error[{excess.code}]" in result.err
    if excess.call:
        tool, arguments = excess.call()
        async with connect(path, "@claude") as agent:
            assert f"error[{excess.code}]" in await agent.refusal(tool, **arguments)
    assert state(path) == before


def test_an_input_at_a_limit_is_taken(ann, claude):
    text, id = "é" * 128 * KB, "A-" + "1" * 64
    ann.add("One", id=id, description=text)
    ann.comment(id, text)
    task = claude.claim(id, lease=30 * 86400).record
    assert (task.description, task.last("commented").note, task.lease.seconds) == (text, text, 30 * 86400)
