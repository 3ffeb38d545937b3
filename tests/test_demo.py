"""`make demo`, with its real servers and the one that it kills."""

import subprocess
import sys

import mistune
import pytest

import collab
from collab.operations.queries.project_state import project_state

from support import ROOT


@pytest.mark.slow
def test_the_demo_plays_to_its_end_and_leaves_a_sound_ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    done = subprocess.run([sys.executable, ROOT / "examples" / "demo.py", tmp_path], capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b""), done.stdout.decode()
    project = collab.Project()
    story = {(event.by, event.action) for event in project.log()}
    assert story >= {("@gemini", "declined"), ("@owner", "answered"), ("@collab", "expired"), ("@owner", "authorised")}
    assert (project.session.query(project_state)[0], project.validate()) == ("finished", [])
    assert mistune.html(project.path.read_text("utf-8")).count("<h3>") == len(project.ledger().records)
