"""Commits under real pre-commit beside an agent that keeps writing, in both layouts.

Every commit must go through, unstaged code must stay, and no write may be lost. It needs a POSIX shell.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from collab import Project

COMMITS = 60
SECONDS_BETWEEN_WRITES = 0.05
LAYOUTS = {"with the code": [], "on its own branch": ["--own-branch"]}
HOOKS = """\
repos:
  - repo: local
    hooks:
      - {id: lint, name: lint, entry: sleep 0.2, language: system, pass_filenames: false, always_run: true}
"""


def run(folder, *words, check=True):
    return subprocess.run(words, cwd=folder, capture_output=True, check=check, encoding="utf-8")


def set_up(folder, options):
    run(folder, "git", "init")
    run(folder, "git", "config", "user.name", "Ann")
    run(folder, "git", "config", "user.email", "ann@example.com")
    run(folder, "collab", "init", *options)
    run(folder, "collab", "add", "Keep a diary")
    for name, text in {".pre-commit-config.yaml": HOOKS, "code.txt": "", "draft.txt": ""}.items():
        (folder / name).write_text(text)
    run(folder, "git", "add", "-A")
    run(folder, "git", "commit", "-m", "Start")
    run(folder, "pre-commit", "install")
    like_git_lfs = folder / ".git" / "hooks" / "post-checkout"
    like_git_lfs.write_text("#!/bin/sh\nsleep 0.1\n")
    like_git_lfs.chmod(0o755)


def keep_writing(agent, stop):
    """Returns the notes that were acknowledged."""
    notes = []
    while not stop.wait(SECONDS_BETWEEN_WRITES):
        notes.append(f"Note {len(notes)}.")
        agent.comment("1", notes[-1])
    return notes


def commit(folder, number):
    """Whether it went through and left the unstaged code in place. Every third takes the ledger along, if tracked."""
    for name in ("code.txt", "draft.txt"):
        (folder / name).write_text(f"{number}\n")
    run(folder, "git", "add", "code.txt")
    if number % 3 == 0:
        run(folder, "git", "add", "--update", "--", ":!draft.txt")
    done = run(folder, "git", "commit", "-m", f"Change {number}", check=False)
    if done.returncode:
        print(done.stdout + done.stderr, file=sys.stderr)
    return done.returncode == 0 and (folder / "draft.txt").read_text() == f"{number}\n"


def measure(folder, layout):
    """Whether all went well."""
    set_up(folder, LAYOUTS[layout])
    agent, stop = Project(folder / "COLLAB.md", "@claude"), threading.Event()
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(keep_writing, agent, stop)
        try:
            passed = 0
            for number in range(COMMITS):
                passed += commit(folder, number)
                time.sleep(number % 4 * SECONDS_BETWEEN_WRITES)  # In some pauses a write reaches the file.
        finally:
            stop.set()
    notes = writing.result()
    agent.status()
    text = agent.path.read_text("utf-8")
    kept = sum(text.count(note) == 1 for note in notes)
    print(f"{layout}: {passed} of {COMMITS} commits went through, and {kept} of {len(notes)} writes are in the file")
    return passed == COMMITS and kept == len(notes)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ["PRE_COMMIT_HOME"] = str(Path(scratch, "pre-commit"))
        os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
        results = [measure(Path(tempfile.mkdtemp(dir=scratch)), layout) for layout in LAYOUTS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
