"""A real git server on loopback, and clones that share a ledger through it."""

import contextlib
import math
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil

import collab
from collab.git.ignore_lines import BRANCH


def git(folder, *arguments):
    command = ["git", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True, encoding="utf-8").stdout


def end(process):
    """Kill a process that we started and all that it has started, and wait until they have let go of everything."""
    family = [psutil.Process(process.pid)] if process.poll() is None else []
    for each in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            each.suspend()  # Or it could start another behind our back.
            family += each.children()
    for each in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            each.kill()
    for each in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            while each.is_running() and each.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.001)
    process.wait()


class GitFolder:
    """A remote that is an empty bare repository. Git pushes and fetches as over a network, but faster."""

    def __init__(self, folder):
        self.folder, self.repository = folder, folder / "project.git"
        git(folder, "init", "--bare", "--initial-branch=main", self.repository)
        self.url = self.repository.as_uri()

    def hook(self, name, script):
        path = self.repository / "hooks" / name
        path.write_text(f"#!/bin/sh\n{script}\n", newline="\n")
        path.chmod(0o755)
        return path

    def ledger(self):
        return git(self.repository, "show", f"{BRANCH}:COLLAB.md")

    def clone(self, name):
        git(self.folder, "clone", self.url, name)
        return self.folder / name / "COLLAB.md"

    def found(self, name, fill):
        """A first clone, in which `fill(path)` makes the ledger, which is then committed and pushed."""
        path = self.clone(name)
        fill(path)
        git(path.parent, "add", "-A")
        git(path.parent, "commit", "-m", "Start")
        git(path.parent, "push", "origin", "HEAD:main")
        return path


class GitServer(GitFolder):
    """The same remote behind `git daemon`, which can be stopped."""

    def __init__(self, folder):
        super().__init__(folder)
        # Bound but not listening, it keeps the port from other tests while the daemon is down.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        if sys.platform != "linux":  # Only there can the daemon bind it too.
            self._reservation.close()
        self.url = f"git://127.0.0.1:{self.port}/project.git"
        self.start()

    def start(self):
        # A git that was killed between two system calls leaves its lock, which a host would clear.
        for lock in self.repository.glob("refs/heads/*.lock"):
            lock.unlink()
        options = ["--listen=127.0.0.1", f"--port={self.port}", f"--base-path={self.folder}", "--reuseaddr"]
        command = ["git", "daemon", *options, "--export-all", "--enable=receive-pack"]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.005)
        raise RuntimeError("git daemon did not start")

    def stop(self):
        end(self.process)

    def close(self):
        self.stop()
        self._reservation.close()


def work(path, name, receipts):
    """Take and finish tasks until none is left, writing down each acknowledgement."""
    project = collab.Project(path, name)
    with Path(receipts).open("a", buffering=1) as file:
        while True:
            try:
                found = project.next()
                if found.record is None:
                    return
                file.write(f"claimed {found.record.id}\n")
                project.done(found.record.id, note=path.parent.name)
                file.write(f"completed {found.record.id}\n")
            except collab.Unavailable as error:
                file.write(f"failed {error.code}\n")
                time.sleep(0.1)


class Race:
    """Clones, two to a name, that each run `work` in a process."""

    def __init__(self, server, paths):
        self.server, self.paths, self.kills, self.stops = server, paths, 0, 0
        self.workers = []

    def run(self, dice=None, pause=1.0, most=math.inf):
        """Run to the end. With `dice`, kill a client or the server during a push: at least once, and `most` times."""
        gate = dice and self.server.hook("pre-receive", 'while [ -e "$0" ]; do sleep 0.01; done')
        try:
            self.workers += map(self._start, range(len(self.paths)))
            while any(worker.poll() is None for worker in self.workers):
                time.sleep(dice.uniform(0, 2 * pause) if dice else 0.02)
                if dice and self.kills + self.stops < most and (number := self._pushing()) is not None:
                    time.sleep(dice.uniform(0, 0.03))
                    self._kill(number) if (self.kills + self.stops) % 3 != 1 else self._interrupt(dice)
                    gate.unlink(missing_ok=True)
            assert [worker.returncode for worker in self.workers] == [0] * len(self.workers)
        finally:
            for worker in self.workers:
                if worker.poll() is None:
                    end(worker)

    def receipts(self, action):
        """What each clone was told, by the clone's name."""
        lines = {path.parent.name: self._receipts(path).read_text().splitlines() for path in self.paths}
        return {name: [line.split()[1] for line in lines[name] if line.startswith(action)] for name in lines}

    def check(self):
        """Every task was granted to one clone, and claimed and finished once, by that clone."""
        tasks = collab.Project(self.paths[0]).list(status="all").records
        granted = self.receipts("claimed")
        for task in tasks:
            actions = [entry.action for entry in task.history]
            assert (task.status, actions.count("claimed"), actions.count("completed")) == ("done", 1, 1), task.raw
            assert [name for name, ids in granted.items() if task.id in ids] == [task.last("completed").note], task.raw
        finished = [id for ids in self.receipts("completed").values() for id in ids]
        assert len(finished) == len(set(finished))
        return len(tasks)

    def _receipts(self, path):
        return path.parent.with_suffix(".receipts")

    def _start(self, number):
        path = self.paths[number]
        return subprocess.Popen([sys.executable, __file__, path, f"@bot{number // 2}", self._receipts(path)])

    def _pushing(self):
        for _ in range(100):
            for number, worker in enumerate(self.workers):
                with contextlib.suppress(psutil.Error, OSError):
                    children = psutil.Process(worker.pid).children() if worker.poll() is None else ()
                    if any("push" in child.cmdline() for child in children):
                        return number
        return None

    def _kill(self, number):
        """Every other time its git lives on, and may land the push later."""
        worker, self.kills = self.workers[number], self.kills + 1
        if self.kills % 2:
            end(worker)
        worker.kill()
        worker.wait()
        self.workers[number] = self._start(number)

    def _interrupt(self, dice):
        self.stops += 1
        self.server.stop()
        time.sleep(dice.uniform(0.1, 0.5))
        self.server.start()


if __name__ == "__main__":
    work(Path(sys.argv[1]), *sys.argv[2:])
