"""The board's HTTP server: whom it lets in, and what it refuses."""

import json
import os
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from support import COLLAB, cli
from support.board_server import request, serving


@pytest.fixture
def board(ann):
    ann.add("A private plan")
    with serving(ann) as running:
        yield running


def inside(board, path=""):
    return f"/{board.keys.secret}/{path}"


COMMENT = json.dumps({"id": "1", "note": "hello"})
ROUTES = [("", None), ("main.js", None), ("api/page", None), ("api/changes", None), ("api/do/comment", COMMENT)]


def test_a_request_without_the_secret_or_from_elsewhere_is_refused(board, path):
    before = path.read_bytes()
    for route, body in ROUTES:
        for prefix in ("", "/wrong", f"/{board.keys.secret[:-1]}", f"/{board.keys.secret}x", "/%C3%A9"):
            assert request(board.port, f"{prefix}/{route}", body).status == 403
        for host in ("example.com", f"example.com:{board.port}", "127.0.0.1.example.com", "localhost:1@example.com"):
            assert request(board.port, inside(board, route), body, Host=host).status == 421
        for origin in ("http://example.com", "null", "http://127.0.0.1:1", f"https://127.0.0.1:{board.port}"):
            assert request(board.port, inside(board, route), body, Origin=origin).status == 403
    assert path.read_bytes() == before


def test_its_own_page_is_served_under_a_strict_policy(board):
    own = f"localhost:{board.port}"
    assert request(board.port, inside(board, "api/do/comment"), COMMENT, Host=own, Origin=f"http://{own}").status == 200
    for reply in (request(board.port, inside(board)), request(board.port, "/")):
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert reply.headers["referrer-policy"] == "no-referrer"
    assert request(board.port, inside(board, "main.js")).headers["content-type"].startswith("text/javascript")
    assert request(board.port, inside(board, "../app.py")).status == 404
    assert [each.getsockname()[0] for server in board.servers for each in server.sockets] == ["127.0.0.1"]


def test_the_ticket_for_the_browser_works_once(board):
    ticket = f"/{board.keys.ticket}?view=board"
    assert request(board.port, ticket).headers["location"] == inside(board, "?view=board")
    assert request(board.port, ticket).status == 403


def test_a_bad_request_is_named(board):
    bodies = ["", "[1]", "{}", '{"id": 1, "note": "x"}', '{"id": "1", "note": "x", "as": "@ann"}', "[" * 100_000]
    for body in bodies:
        reply = request(board.port, inside(board, "api/do/comment"), body)
        assert (reply.status, reply.json["error"]["code"]) == (400, "bad-request")
    assert request(board.port, inside(board, "api/do/delete"), "{}").status == 404
    assert request(board.port, inside(board, "api/do/comment"), " " * ((8 << 20) + 1)).status == 413


def test_an_open_page_keeps_no_lease_alive(ann, claude, clock, path):
    ann.add("Tables")
    claude.claim("1")
    before = path.read_bytes()
    clock.advance(hours=1)
    with serving(claude) as running:
        assert (
            request(running.port, inside(running, "api/page?view=home")).json["data"]["working"][0]["holder"]
            == "@claude"
        )
    assert path.read_bytes() == before


def test_a_taken_port_is_named(ann):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("board", "--web", "--no-open", "--port", taken.getsockname()[1])
        assert (result.code, result.out) == (1, "")
        assert "--port" in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_a_board_started_from_an_agents_shell_cannot_approve_and_ctrl_c_ends_it(ann):
    ann.add("Deploy", needs_approval=["publish_or_deploy"])
    command = [COLLAB, "board", "--web", "--no-open", "--as", "@ann"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"CLAUDECODE": "1"}, **pipes) as process:
        try:
            address = urlsplit(process.stdout.readline().strip())
            (need,) = request(address.port, f"{address.path}api/page").json["data"]["needs"]
            body = json.dumps({"id": need["id"], "version": need["version"]})
            assert request(address.port, f"{address.path}api/do/approve", body).json["error"]["code"] == "agent-shell"

            stream = HTTPConnection("127.0.0.1", address.port)
            stream.request("GET", f"{address.path}api/changes")
            events = stream.getresponse()
            assert b"data: changed\n" in iter(events.readline, b"")
            process.send_signal(signal.SIGINT)
            events.read()  # Raises unless the stream is ended properly.
            assert process.wait(30) == 0
            assert "Traceback" not in process.stderr.read()
            stream.close()
        finally:
            process.kill()
    assert ann.approvals()
