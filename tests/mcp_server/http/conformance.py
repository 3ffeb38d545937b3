"""Run the MCP conformance suite's general scenarios: `python tests/mcp_server/http/conformance.py COMMAND...`.

The other scenarios call tools and resources of the suite's own sample server. The suite cannot send a
token, so one is added to each request on its way in, ahead of all the server's checks.
"""

import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import collab
from collab.mcp_server.http.app import HttpOptions, HttpServer
from collab.mcp_server.tools import TOOLSET
from collab.rules.roles import Caller

SCENARIOS = """server-initialize ping tools-list resources-list prompts-list resources-subscribe resources-unsubscribe
server-sse-multiple-streams dns-rebinding-protection"""


def with_token(app, token):
    async def signed_in(scope, receive, send):
        if scope["type"] == "http":
            scope["headers"].append((b"authorization", f"Bearer {token}".encode()))
        await app(scope, receive, send)

    return signed_in


def passes(command, url, scenario, folder):
    run = [*command, "server", "--url", url, "--scenario", scenario]
    done = subprocess.run(run, cwd=folder, capture_output=True, text=True)
    print(f"{scenario}: {done.stdout.strip().splitlines()[-1] if done.returncode == 0 else done.stdout + done.stderr}")
    return done.returncode == 0


def main(command):
    with tempfile.TemporaryDirectory() as folder:
        path = collab.init(Path(folder, "COLLAB.md"), name="Conformance").path
        _, token = collab.Project(path, Caller("@tester", person=True)).create_token("@suite")
        server = HttpServer(TOOLSET, str(path), HttpOptions(port=0))
        server.config.loaded_app = with_token(server.config.loaded_app, token)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            failed = [each for each in SCENARIOS.split() if not passes(command, server.url, each, folder)]
        finally:
            server.should_exit = True
            thread.join()
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
