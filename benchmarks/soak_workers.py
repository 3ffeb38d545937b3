"""Agents that work at random through the library, the CLI, MCP or HTTP, each in a process that can be killed.

Run as a script, it is the process of one that uses the library.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

from soak_record import GATES, RULES, SHORT_LEASE, Call
from timing import COLLAB, PATIENCE, SERVER, Server

_TAKEN = re.compile(r"^@\S+ (?:claimed|started|already holds|goes on with|is reviewing) (TASK-\d+)\.", re.MULTILINE)
_ADDED = re.compile(r"^Added (TASK-\d+)\.", re.MULTILINE)
_REFUSAL = re.compile(r"error\[([a-z0-9-]+)\]")
_PROTOCOL = "2026-07-28"


class Killed(Exception):
    """The call may or may not have taken effect."""


class Surface:
    """`call` takes the library's verbs and arguments, and returns the reply's text and whether it is a refusal."""

    process = None

    def __init__(self, name, folder):
        self.name, self.folder = name, folder

    def kill(self):
        if process := self.process:
            process.kill()

    def close(self):
        if process := self.process:
            self.process = None
            process.kill()
            with suppress(BrokenPipeError, ValueError):
                process.communicate()
            process.wait()

    def megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024

    def _start(self, *command):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, cwd=self.folder, text=True, **pipes)
        return self.process

    def _ended(self):
        """Anything but our own SIGKILL is a crash."""
        code, complaint = self.process.wait(), self.process.stderr.read() if self.process.stderr else ""
        self.close()
        if code == -9:
            raise Killed
        return f"exited with {code}: {complaint}", True


class Library(Surface):
    def call(self, verb, **arguments):
        process = self.process or self._start(sys.executable, __file__, self.name)
        with suppress(BrokenPipeError):
            print(json.dumps([verb, arguments]), file=process.stdin, flush=True)
        line = process.stdout.readline()
        return json.loads(line) if line.endswith("\n") else self._ended()


class Cli(Surface):
    def call(self, verb, *, id=None, tasks=(), approve=None, **options):
        words = [verb, *filter(None, [id]), *(["--batch", "-"] if tasks else []), "--as", self.name]
        words += [] if approve is None else ["--approve" if approve else "--changes"]
        words += [f"--{name}={value}" for name, value in options.items()]
        process = self._start(COLLAB, *words)
        out, err = process.communicate(json.dumps(tasks))
        self.process = None
        if process.returncode == -9:
            raise Killed
        return out + err, bool(process.returncode) and not out.startswith("Nothing for")


class Mcp(Surface):
    def call(self, verb, **arguments):
        if not self.process:
            self._server = Server([*SERVER, "--agent", self.name], self.folder, os.environ)
            self.process = self._server.process
        try:
            return self._server.call(verb, **_for_a_tool(**arguments))[1:]
        except (ConnectionError, json.JSONDecodeError):
            return self._ended()


class HttpServer(Surface):
    """Several agents share it, and the first to find it dead starts it again."""

    def __init__(self, folder):
        super().__init__("", folder)
        self._guard = threading.Lock()

    def running(self):
        with self._guard:
            if not self.process or self.process.poll() is not None:
                self.close()
                with NamedTemporaryFile(dir=self.folder.parent, prefix="http-", suffix=".log", delete=False) as log:
                    process = subprocess.Popen([*SERVER, "--http", "--port=0"], cwd=self.folder, stderr=log)
                while not (url := re.search(rb"(http://\S+)\n", Path(log.name).read_bytes())):
                    if process.poll() is not None:
                        raise RuntimeError(f"the server did not start; see {log.name}")
                    time.sleep(0.05)
                self.process, self._url = process, urlsplit(url[1].decode())
            return self.process, self._url


class Http:
    def __init__(self, name, server, token):
        self.name, self._server, self._token = name, server, token

    def call(self, verb, **arguments):
        process, url = self._server.running()
        meta = {"protocolVersion": _PROTOCOL, "clientCapabilities": {}}
        meta = {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}
        params = {"name": verb, "arguments": _for_a_tool(**arguments), "_meta": meta}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": _PROTOCOL,
            "Mcp-Method": "tools/call",
            "Mcp-Name": verb,
        }
        try:
            with closing(HTTPConnection(url.netloc, timeout=PATIENCE)) as connection:
                connection.request("POST", url.path, body, headers)
                reply = connection.getresponse().read().decode()
            result = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])["result"]
        except (OSError, HTTPException, ValueError, KeyError) as error:
            with suppress(subprocess.TimeoutExpired):
                if process.wait(5) == -9:
                    raise Killed from None
            return repr(error), True
        return "".join(part["text"] for part in result["content"]), bool(result.get("isError"))


def _for_a_tool(approve=None, **arguments):
    return arguments | ({} if approve is None else {"verdict": "approve" if approve else "changes"})


class Worker:
    """It aims at the same few tasks as all others, and often tries what must be refused."""

    def __init__(self, surface, record, dice):
        self.surface, self.record, self.dice = surface, record, dice
        self.held = None

    def run(self, until):
        while not until():
            self.step()

    def step(self):
        dice, record = self.dice, self.record
        id, note = record.some_open_task(dice), record.new_word()
        if id is None or (record.open_count() < 24 and dice.random() < 0.5):
            return self._add(note)
        verbs = {"comment": 4, "show": 2, "status": 1, "claim": 3, "next": 1, "done": 1, "review": 1, "release": 0.3}
        if self.held and dice.random() < 0.6:
            id, verbs = self.held, {"comment": 2, "done": 2, "release": 2, "review": 1}
        (verb,) = dice.choices(list(verbs), list(verbs.values()))
        arguments = {} if verb in ("status", "next") else {"id": id}
        arguments |= {"note": note} if verb in ("comment", "done", "review", "release") else {}
        arguments |= {"check": "all"} if verb == "done" and dice.random() < 0.7 else {}
        arguments |= {"approve": dice.random() < 0.9} if verb == "review" else {}
        arguments |= {"lease": SHORT_LEASE} if verb == "claim" and dice.random() < 0.12 else {}
        call = self._call(verb, arguments, arguments.get("note"))
        if verb in ("claim", "next") and call.result == "ok":
            self.held = call.id
            if "lease" in arguments:  # It stalls, and then goes on as if it still had the task.
                time.sleep(SHORT_LEASE + 2)
        elif verb in ("done", "release") and id == self.held and call.result in ("ok", "not-held", "finished"):
            self.held = None
        return None

    def _add(self, word):
        gate = self.dice.choice([None, None, *GATES])
        other = self.record.some_open_task(self.dice)
        values = {"review": "required", "needs_approval": ["spend_money"], "criteria": ["Works"], "depends_on": other}
        task = {"title": word} | ({gate: values[gate]} if gate and values[gate] else {})
        self._call("add", {"tasks": [task]}, word)

    def _call(self, verb, arguments, word):
        with self.record.turn():
            began, id = time.monotonic(), arguments.get("id")
            try:
                text, refused = self.surface.call(verb, **arguments)
                code = _REFUSAL.search(text)
                result = "ok" if not refused else code[1] if code else "crashed"
            except Killed:
                text, result = "", "killed"
        if result == "ok" and verb in ("add", "claim", "next"):
            found = (_ADDED if verb == "add" else _TAKEN).search(text)
            id, result = (found[1], "ok") if found else (None, "idle" if "Nothing for" in text else "crashed")
        is_routine = result in ("ok", *RULES) and result != "held"
        surface, said = type(self.surface).__name__, text[:60] if is_routine else text
        call = Call(self.surface.name, surface, verb, id, word, arguments, began, time.monotonic(), result, said)
        self.record.note(call)
        return call


def serve(name):
    from collab import CollabError, Project
    from collab.render.outcomes import error_text

    project = None
    for line in sys.stdin:
        verb, arguments = json.loads(line)
        try:
            project = project or Project(agent=name)
            reply = getattr(getattr(project, verb)(**arguments), "summary", ""), False
        except CollabError as error:
            reply = error_text(error), True
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
