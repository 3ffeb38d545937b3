"""The surroundings of every test, and the usual ledgers, agents and repositories."""

import os
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, settings

import collab
from collab.api import identity

from support import BIN, LONG, Clock, git
from support.ledger_in_git import commit, project
from support.prebuilt import Prebuilt

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile("long" if LONG else "quick")

GIT_CONFIG = """
[user]
name = Ann
email = ann@example.com
[init]
defaultBranch = main
templateDir = "{template}"
[core]
fsync = none
[maintenance]
auto = false
[receive]
autoGc = false
"""


@pytest.fixture(scope="session")
def git_config(tmp_path_factory):
    """Ann's settings. They spare git its sample hooks, its flushes and its housekeeping."""
    folder = tmp_path_factory.mktemp("git")
    template = folder / "template"
    (template / "hooks").mkdir(parents=True)
    (template / "info").mkdir()
    (template / "info" / "exclude").touch()
    return GIT_CONFIG.format(template=template.as_posix())


@pytest.fixture(autouse=True)
def surroundings(tmp_path, tmp_path_factory, git_config, monkeypatch):
    """Every test runs in an empty folder, as the person Ann, whatever shell started the tests."""
    for name in list(os.environ):
        if name.startswith(("COLLAB_", "GIT_")) or name in identity.SHELL_MARKS:
            monkeypatch.delenv(name)
    config = tmp_path_factory.getbasetemp() / "gitconfig"
    config.write_text(git_config, "utf-8")  # The test before may have changed it.
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    identity.user_name.cache_clear()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def real_time(clock):
    """For a test that mixes the fixtures with commands or servers, which read the machine's clock."""
    clock.now = datetime.now(UTC)


@pytest.fixture
def path(tmp_path):
    """A new ledger outside git, owned by @ann."""
    return collab.init(tmp_path / "COLLAB.md", name="Kanban").path


@pytest.fixture
def ann(path, clock):
    return collab.Project(path, "@ann", clock=clock)


@pytest.fixture
def claude(ann):
    """An unlisted bot, and so a developer."""
    return ann.acting_as("@claude")


@pytest.fixture
def codex(ann):
    return ann.acting_as("@codex")


@pytest.fixture
def gemini(ann):
    """A listed bot with the role cto."""
    ann.register("@gemini", roles=["cto"])
    return ann.acting_as("@gemini")


@pytest.fixture(scope="session")
def prebuilt(tmp_path_factory):
    return Prebuilt(tmp_path_factory)


def start_repository(folder):
    git(folder, "init")
    collab.init(folder / "COLLAB.md", name="Kanban")
    commit(folder, "Start")


def commit_three_tasks(folder, now):
    project(folder, "@ann", lambda: now).add(tasks=[{"title": title} for title in ("One", "Two", "Three")])
    commit(folder, "Plan")


@pytest.fixture
def repo(tmp_path, prebuilt, monkeypatch):
    """The current folder: a git repository with a committed ledger."""
    folder = tmp_path / "repo"
    folder.mkdir()
    monkeypatch.chdir(folder)
    prebuilt.apply(start_repository, folder)
    return folder


@pytest.fixture
def path_in_git(repo, prebuilt, clock):
    """The ledger of `repo`, with three committed tasks. A file or a folder of tests may use it as its `path`."""
    prebuilt.apply(commit_three_tasks, repo, clock.now)
    return repo / "COLLAB.md"
