"""A token reaches neither the ledger nor a log, whichever way it is pasted."""

import pytest

from support import hand_edit, refused


@pytest.fixture
def secret(ann):
    ann.add("A")
    return ann.create_token("@claude")[1]


@pytest.mark.parametrize(
    "write",
    [
        lambda project, text: project.comment("1", text),
        lambda project, text: project.add("B", description=text),
        lambda project, text: project.edit("1", fields={"access": text}),
        lambda project, text: project.remember(text),
        lambda project, text: project.broadcast(text),
    ],
)
def test_a_write_that_quotes_a_token_is_refused(ann, path, secret, write):
    before = path.read_bytes()
    with refused("token-in-text"):
        write(ann, f"Use {secret} for now")
    assert path.read_bytes() == before


def test_a_token_typed_by_hand_stops_no_write(ann, path, secret):
    hand_edit(path, "· A", f"· A {secret}")
    assert ann.done("1").record.status == "done"


def test_the_record_of_refusals_masks_a_token(ann, secret):
    with refused("not-found"):
        ann.claim(secret)
    (refusal,) = ann.refusals()
    assert secret[8:24] not in f"{refusal.id} {refusal.message}".lower()
