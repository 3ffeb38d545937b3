"""The MCP server over HTTP, with Collab's own tokens."""

import ipaddress
import signal
import ssl
import subprocess
from datetime import UTC, datetime, timedelta

import anyio
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

import collab
from collab.mcp_server import compat
from collab.mcp_server.http.changes import QueuedWatcher

from support import COLLAB_MCP, cli, connect, git, refused
from support.http_server import connect_http, knock, private_key, serving

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning")]
both_eras = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture
def ann(path):
    return collab.Project(path, "@ann")


@pytest.fixture
def url(path):
    with serving(path) as url:
        yield url


def token_for(name, *options):
    result = cli("token", "create", name, *options)
    assert result.code == 0, result.err
    return result.out.strip()


def everything_kept(folder):
    return b"".join(bytes(each) + each.read_bytes() for each in folder.rglob("*") if each.is_file()).decode("latin-1")


def test_only_the_hash_of_a_token_is_kept(path):
    secret = token_for("@claude")
    (listed,) = cli("token", "list", "--json").json
    assert (listed["agent"], listed["read_only"]) == ("@claude", False)
    assert secret.removeprefix("collab_") not in everything_kept(path.parent) + cli("token", "list").out


def test_only_a_person_makes_tokens_and_only_for_bots(ann):
    with refused("person-name"):
        ann.create_token("@ann")
    with refused("person-only"):
        ann.acting_as("@claude").create_token("@gemini")
    with refused("bad-value"):
        ann.create_token("@claude", days=float("nan"))
    assert ann.tokens() == []


def test_missing_unknown_expired_and_revoked_tokens_are_refused(ann, url):
    yesterday = collab.Project(ann.path, "@ann", clock=lambda: datetime.now(UTC) - timedelta(days=1))
    expired = yesterday.create_token("@claude", days=0.5)[1]
    for token in (None, "nonsense", "collab_" + "0" * 64, expired):
        response = knock(url, token)
        assert (response.status_code, response.headers["WWW-Authenticate"][:6]) == (401, "Bearer")
    kept = token_for("@gemini")
    for way in ("id", "agent", "token"):
        made = cli("token", "create", "@codex", "--json").json
        assert knock(url, made["token"]).status_code == 200
        assert cli("token", "revoke", made[way]).code == 0
        assert knock(url, made["token"]).status_code == 401
    assert knock(url, kept).status_code == 200
    assert cli("token", "revoke", "@codex").code == 1


@both_eras
async def test_the_agent_is_who_the_token_says(ann, url, mode):
    ann.add([{"title": "Build it"}])
    async with connect_http(url, token_for("@claude"), mode=mode) as agent:
        assert "Your token makes you @claude" in await agent.next(agent="@ann")
        await agent.done(id="1", agent="@gemini")
    assert {entry.by for entry in ann.show("1").record.history[1:]} == {"@claude"}


async def test_the_tools_are_those_of_stdio(path, url):
    async with connect_http(url, token_for("@claude")) as remote, connect(path) as local:
        assert (await remote.client.list_tools()).tools == (await local.client.list_tools()).tools


async def test_a_token_reads_no_private_file_of_the_server(repo):
    for name in ("PROJECT_REQUIREMENTS.md", "spec.md", "keys.txt"):
        (repo / name).write_text("# Shop\n\n## Phase 1: Start\n\n- Sell\n")
    git(repo, "add", "spec.md")
    with serving(repo / "COLLAB.md") as url:
        async with connect_http(url, token_for("@claude")) as agent:
            for name in ("keys.txt", "missing.txt", "*.md"):
                assert "private-file" in await agent.refusal("plan", file=name, dry_run=True)
            assert "Would create" in await agent.plan(file="spec.md", dry_run=True)
        async with connect_http(url, token_for("@codex", "--read-only")) as agent:
            assert "private-file" in await agent.refusal("plan", file="spec.md", dry_run=True)
            assert "Would create" in await agent.plan(action="create", dry_run=True)


async def test_a_comment_reaches_a_remote_agent_before_it_finishes(ann, url):
    ann.add("Parser")
    async with connect_http(url, token_for("@claude")) as agent:
        await agent.next()
        ann.comment("1", "STOP, no regex")
        assert "STOP, no regex" in await agent.refusal("done")
        assert await agent.done() == "TASK-001 is done."


async def test_a_local_window_of_the_same_name_is_another_worker(ann, url):
    ann.add([{"title": "Build the roof"}, {"title": "Paint a wall"}])
    async with connect_http(url, token_for("@claude")) as remote, connect(ann.path, "@claude") as local:
        await remote.next()
        await local.next()
    assert [task.holder for task in ann.list().records] == ["@claude", "@claude-2"]


async def test_the_end_of_the_server_shortens_no_lease(ann):
    ann.add([{"title": "Build it"}])
    with serving(ann.path) as url:
        async with connect_http(url, token_for("@claude")) as agent:
            await agent.next(lease=3600)
    later = collab.Project(ann.path, "@ann", clock=lambda: datetime.now(UTC) + timedelta(minutes=30))
    assert later.show("1").record.holder == "@claude"


async def test_approvals_are_out_of_reach(ann, url):
    ann.add([{"title": "Drop the old tables", "needs_approval": "delete_important_data"}])
    token = token_for("@claude")
    async with connect_http(url, token) as agent:
        await agent.refusal("edit", id="1", set={"approved_by": "@ann"}, agent="@ann")
        await agent.refusal("claim", id="1", agent="@ann")
        ann.register("@claude", type="human")
        assert "is a person" in await agent.refusal("claim", id="1")
    assert ann.show("1").record.status == "todo"


async def test_a_read_only_token_changes_nothing(ann, url):
    ann.add([{"title": "Build it"}])
    before = ann.path.read_bytes()
    async with connect_http(url, token_for("@claude", "--read-only")) as agent:
        assert "Build it" in await agent.list()
        assert "Build it" in await agent.next(peek=True)
        writes = {
            "next": {},
            "claim": {"id": "1"},
            "comment": {"id": "1", "note": "Hello"},
            "add": {"tasks": [{"title": "More"}]},
            "remember": {"text": "This"},
            "register": {},
        }
        for tool, arguments in writes.items():
            assert "read-only" in await agent.refusal(tool, **arguments)
    assert ann.path.read_bytes() == before


async def test_a_read_only_token_cannot_undo(ann):
    ann.acting_as("@claude").add("Build it")
    with serving(ann.path, compat.toolset("tick")) as url:
        async with connect_http(url, token_for("@claude", "--read-only")) as agent:
            assert "read-only" in await agent.refusal("tick_undo")
    assert ann.show("1").record.title == "Build it"


@both_eras
async def test_waiting_ends_with_work_but_gets_none_once_revoked(ann, url, mode, monkeypatch):
    replies, waiting, wait_async = {}, set(), QueuedWatcher.wait_async
    monkeypatch.setattr(QueuedWatcher, "wait_async", lambda it, seconds: waiting.add(it) or wait_async(it, seconds))

    async def wait(name, agent):
        replies[name] = await agent.call("next", wait=50)

    async with (
        connect_http(url, token_for("@claude"), mode=mode) as claude,
        connect_http(url, token_for("@codex"), mode=mode) as codex,
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(wait, "claude", claude)
        tasks.start_soon(wait, "codex", codex)
        with anyio.fail_after(60):
            while len(waiting) < 2:
                await anyio.sleep(0.01)
        ann.revoke_token("@codex")
        ann.add([{"title": "Build the roof"}, {"title": "Paint a wall"}])
    assert "Build the roof" in replies["claude"][1]
    assert replies["codex"][0]
    assert [task.holder for task in ann.list().records] == ["@claude", None]


async def test_a_listener_hears_only_of_what_changed_until_it_is_revoked(ann, url):
    ann.add([{"title": "Build the roof"}, {"title": "Paint a wall"}])
    uris = ["collab://record/TASK-001", "collab://record/TASK-002", "collab://record/TASK-003"]
    async with (
        connect_http(url, token_for("@claude", "--read-only")) as agent,
        agent.client.listen(resource_subscriptions=uris) as events,
    ):
        with anyio.fail_after(60):
            ann.comment("2", "Blue")
            assert (await anext(events)).uri == uris[1]
            ann.add([{"title": "Lay the floor"}])
            assert (await anext(events)).uri == uris[2]
            ann.revoke_token("@claude")
            ann.comment("1", "Red")
            assert [event async for event in events] == []


async def test_a_handshake_client_subscribes_and_unsubscribes(ann, url):
    ann.add([{"title": "Build the roof"}, {"title": "Paint a wall"}])
    send, heard = anyio.create_memory_object_stream(10)
    async with send, heard, connect_http(url, token_for("@claude"), mode="legacy", message_handler=send.send) as agent:
        await agent.client.subscribe_resource("collab://record/1")
        await agent.client.subscribe_resource("collab://record/2")
        await agent.client.unsubscribe_resource("collab://record/1")
        ann.comment("1", "Red")
        ann.comment("2", "Blue")
        with anyio.fail_after(60):
            assert (await heard.receive()).params.uri == "collab://record/2"


def test_a_session_serves_only_the_token_that_opened_it(url):
    mine, other = token_for("@claude"), token_for("@codex")
    session = {"Mcp-Session-Id": knock(url, mine).headers["Mcp-Session-Id"]}
    ping = '{"jsonrpc": "2.0", "id": 2, "method": "ping"}'
    assert [knock(url, token, ping, **session).status_code for token in (mine, other)] == [200, 404]


def test_host_origin_and_size_are_checked(path):
    token = token_for("@claude")
    with serving(path, url=["https://collab.example/mcp"]) as url:
        assert knock(url, token, Host="other.example").status_code == 421
        assert knock(url, token, Origin="https://other.example").status_code == 403
        assert knock(url, token, Host="collab.example", Origin="https://collab.example").status_code == 200
        assert knock(url, token, " " * (4 * 1024 * 1024 + 1)).status_code == 413


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"host": "0.0.0.0"}, "needs-tls"),
        ({"host": ""}, "needs-tls"),
        ({"url": ["http://collab.example/mcp"]}, "bad-url"),
        ({"issuer": "http://127.0.0.1"}, "bad-option"),
        ({"tls_cert": "missing.pem"}, "bad-certificate"),
    ],
)
def test_unsafe_options_are_refused_at_the_start(path, options, code):
    with refused(code), serving(path, **options):
        pass


async def test_tls(path):
    key, name, now = private_key("tls"), x509.Name.from_rfc4514_string("CN=test"), datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    path.with_name("cert.pem").write_bytes(certificate.public_bytes(pem))
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.with_name("key.pem").write_bytes(secret)
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.load_verify_locations("cert.pem")
    with serving(path, tls_cert="cert.pem", tls_key="key.pem") as url:
        async with connect_http(url, token_for("@claude"), verify=trusting) as agent:
            assert url.startswith("https://")
            assert "@claude" in await agent.status()


async def test_the_command_writes_no_token_to_its_log_or_the_ledger(ann):
    ann.add([{"title": "Build it"}])
    token = token_for("@claude")
    with subprocess.Popen([COLLAB_MCP, "--http", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            for mode in ("auto", "legacy"):
                async with connect_http(url, token, mode=mode) as agent:
                    assert "token" in await agent.refusal("comment", id="1", note=f"I signed in with {token}")
                    assert "token" in await agent.refusal("claim", id=token)
            assert knock(f"{url}?access_token={token}").status_code == 401
            assert knock(url, token, Origin=f"https://{token}.example").status_code == 403
        finally:
            server.send_signal(signal.SIGTERM)
        log = server.stderr.read()
    assert "[token]" in log
    assert token not in log + everything_kept(ann.path.parent)


async def test_a_claim_from_afar_names_no_branch_or_worktree_of_the_servers(repo):
    (ann := collab.Project(repo, "@ann")).add("Build it")
    git(repo, "worktree", "add", "-q", repo.with_name("side"))
    with serving(repo.with_name("side") / "COLLAB.md") as url:
        async with connect_http(url, token_for("@claude")) as agent:
            await agent.next()
            assert "this worktree" not in await agent.status()
    assert " " not in ann.show("1").record.claimed_in
