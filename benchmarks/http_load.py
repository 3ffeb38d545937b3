"""100 agents on one `collab-mcp --http` at 1,000 tasks: half wait for work, half write without a pause.

The client is a bare socket, because the SDK's would take more of the machine than the server does.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path
from statistics import quantiles
from urllib.parse import urlsplit

import psutil
from ledgers import specs, write_ledger

import collab
from collab.rules.roles import Caller

MODERN, HANDSHAKE = "2026-07-28", "2025-11-25"
WRITES_PER_SECOND, P99_SECONDS = 150, 1.0


class Agent:
    def __init__(self, url, token, version):
        self.url, self.version, self.ids = urlsplit(url), version, count()
        self.headers = {
            "Host": self.url.netloc,
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": version,
        }

    async def connect(self):
        self.reader, self.writer = await asyncio.open_connection(self.url.hostname, self.url.port)
        if self.version == HANDSHAKE:
            hello = {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": {"name": "load", "version": "1"}}
            headers, _ = await self.post({"id": next(self.ids), "method": "initialize", "params": hello})
            self.headers["Mcp-Session-Id"] = headers["mcp-session-id"]
            await self.post({"method": "notifications/initialized"})
        await self.call("status")

    async def call(self, tool, **arguments):
        params, routing = {"name": tool, "arguments": arguments}, {}
        if self.version == MODERN:
            prefix = "io.modelcontextprotocol"
            params["_meta"] = {f"{prefix}/protocolVersion": MODERN, f"{prefix}/clientCapabilities": {}}
            routing = {"Mcp-Method": "tools/call", "Mcp-Name": tool}
        _, body = await self.post({"id": next(self.ids), "method": "tools/call", "params": params}, routing)
        result = json.loads(body[body.index(b"{") : body.rindex(b"}") + 1])["result"]
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    async def post(self, message, more=None):
        body = json.dumps({"jsonrpc": "2.0", **message})
        fields = {**self.headers, **(more or {}), "Content-Length": len(body)}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.writer.write(f"POST {self.url.path} HTTP/1.1\r\n{head}\r\n{body}".encode())
        lines = (await self.reader.readuntil(b"\r\n\r\n")).decode().lower().splitlines()[1:-1]
        headers = dict(line.split(": ", 1) for line in lines)
        if "content-length" in headers:
            return headers, await self.reader.readexactly(int(headers["content-length"]))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append((await self.reader.readexactly(int(await self.reader.readline(), 16) + 2))[:-2])
        return headers, b"".join(chunks)


async def load(url, builders, testers, version, seconds, server):
    agents = [Agent(url, token, version) for token in (*builders, *testers)]
    for agent in agents:
        await agent.connect()
    latencies, notes = [], []

    async def wait(agent):
        while True:
            await agent.call("next", wait=50)

    async def timed(agent, tool, **arguments):
        start = time.monotonic()
        reply = await agent.call(tool, **arguments)
        latencies.append(time.monotonic() - start)
        return reply

    async def work(number, agent):
        """Take a task, comment on it eight times, and finish it."""
        while time.monotonic() < end:
            reply = await timed(agent, "next")
            id = reply[reply.index("TASK-") :].split()[0].rstrip(".,:")
            for _ in range(8):
                notes.append(f"Progress {number}.{len(notes)}.")
                await timed(agent, "comment", id=id, note=notes[-1])
            await timed(agent, "done", id=id)

    waiting = [asyncio.create_task(wait(agent)) for agent in agents[len(builders) :]]
    start, cpu = time.monotonic(), sum(server.cpu_times()[:2])
    end = start + seconds
    await asyncio.gather(*(work(number, agent) for number, agent in enumerate(agents[: len(builders)])))
    elapsed, cpu = time.monotonic() - start, sum(server.cpu_times()[:2]) - cpu
    assert not any(each.done() for each in waiting)
    for agent in agents:
        agent.writer.close()
    for each in waiting:
        each.cancel()
    return latencies, notes, elapsed, cpu


def measure(version, tasks, agents, seconds):
    with tempfile.TemporaryDirectory() as folder:
        path = write_ledger(Path(folder, "COLLAB.md"), specs(tasks))
        owner = collab.Project(path, Caller("@owner", person=True))
        builders, testers = ([f"@{kind}{number}" for number in range(agents // 2)] for kind in ("builder", "tester"))
        for name in testers:  # No task asks for a tester, so these wait throughout.
            owner.register(name, type="bot", roles=["qa_engineer"])
        secrets = [[owner.create_token(name)[1] for name in names] for names in (builders, testers)]
        command = [Path(sys.executable).with_name("collab-mcp"), "--http", "--port", "0", "--file", path]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = server.stderr.readline().split()[-1]
                running = load(url, *secrets, version, seconds, psutil.Process(server.pid))
                latencies, notes, elapsed, cpu = asyncio.run(running)
            finally:
                server.terminate()
        kept = {entry.note for record in owner.ledger().records.values() for entry in record.history}
        assert kept >= set(notes), "an acknowledged write is missing"
    rate, cuts = len(latencies) / elapsed, quantiles(latencies, n=100)
    print(
        f"protocol {version}: {rate:.0f} writes/s, median {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms, "
        f"{cpu / len(latencies) * 1000:.1f} ms of server CPU a write"
    )
    return rate >= WRITES_PER_SECOND and cuts[98] < P99_SECONDS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--agents", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=8)
    options = vars(parser.parse_args())
    met = [measure(version, **options) for version in (MODERN, HANDSHAKE)]
    sys.exit(0 if all(met) else f"Below the target of {WRITES_PER_SECOND} writes/s with p99 under {P99_SECONDS:g} s.")


if __name__ == "__main__":
    main()
