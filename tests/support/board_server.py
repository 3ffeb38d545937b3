"""A board in a thread of this process, a plain HTTP client for it, and Chromium."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import NamedTuple

from collab.cli.web.server import BoardServer

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def serving(project):
    board = BoardServer(project)
    thread = threading.Thread(target=board.run)
    thread.start()
    try:
        yield board
    finally:
        board.should_exit = True
        thread.join()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", *_OFFLINE])


class Reply(NamedTuple):
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def request(port, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return Reply(response.status, dict(response.getheaders()), response.read().decode())
    finally:
        connection.close()
