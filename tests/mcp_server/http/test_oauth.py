"""The MCP server over HTTP, with an OAuth issuer's tokens."""

import time

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from collab.mcp_server.http.issuer import agent_name
from collab.model.ledger import Ledger
from collab.rules.roles import actor_named, check_name

from support import refused
from support.http_server import AUDIENCE, PATIENT, Provider, connect_http, knock, private_key, serving

pytestmark = pytest.mark.anyio


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider
        provider.shutdown()


@pytest.fixture
def url(path, provider):
    with serving(path, issuer=provider.url, audience=AUDIENCE) as url:
        yield url


def test_a_client_without_a_token_is_led_to_the_issuer(url, provider):
    place = "/.well-known/oauth-protected-resource/mcp"
    assert f'resource_metadata="https://collab.example{place}"' in knock(url).headers["WWW-Authenticate"]
    metadata = httpx2.get(url.removesuffix("/mcp") + place, verify=False, **PATIENT).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (AUDIENCE, [provider.url])
    assert metadata["scopes_supported"] == ["collab:read", "collab:write"]


def test_every_part_of_a_token_is_checked(url, provider):
    bad = {
        "expired": provider.issue(exp=time.time() - 5),
        "never expires": provider.issue(exp=None),
        "not yet valid": provider.issue(nbf=time.time() + 600),
        "wrong audience": provider.issue(aud="https://other.example/mcp"),
        "no audience": provider.issue(aud=None),
        "wrong issuer": provider.issue(iss=provider.url + "2"),
        "no subject": provider.issue(sub=None),
        "wrong key": provider.issue(private_key("tls")),
        "shared secret": provider.issue("s" * 32, "HS256"),
        "unsigned": provider.issue(algorithm="none"),
        "no JWT": "a.b.c",
    }
    assert {why: knock(url, token).status_code for why, token in bad.items()} == dict.fromkeys(bad, 401)
    assert knock(url, provider.issue(aud=["other", AUDIENCE], iat=time.time() + 30)).status_code == 200
    unscoped = knock(url, provider.issue(scope="openid email"))
    assert (unscoped.status_code, unscoped.json()["error"]) == (403, "insufficient_scope")


async def test_scopes_say_who_may_write(ann, url, provider):
    ann.add([{"title": "Build it"}])
    async with connect_http(url, provider.issue(scope="collab:read")) as agent:
        assert "Build it" in await agent.list()
        assert "read-only" in await agent.refusal("claim", id="1")
    async with connect_http(url, provider.issue(sub="ann")) as agent:
        assert "is a person" in await agent.refusal("claim", id="1")
    async with connect_http(url, provider.issue(scope=None, scp=["collab:write"])) as agent:
        await agent.claim(id="1", agent="@codex")
    assert ann.ledger().find("1").holder == "@claude"


async def test_another_claim_can_name_the_agent(path, provider):
    with serving(path, issuer=provider.url + "/", audience="api://collab", agent_claim="azp") as url:
        async with connect_http(url, provider.issue(aud="api://collab", azp="ci-bot")) as agent:
            assert "@ci-bot" in await agent.status()


def test_an_issuer_that_is_down_is_not_taken_for_a_bad_token(url, provider):
    del provider.documents["/realm/keys"]
    assert knock(url, provider.issue()).status_code == 503


def test_metadata_must_be_the_issuers_own(path, provider):
    provider.documents["/realm/.well-known/openid-configuration"]["issuer"] += "2"
    with refused("issuer-unreachable") as caught, serving(path, issuer=provider.url, audience=AUDIENCE):
        pass
    assert "calls itself" in caught.value.message


@given(st.text(), st.text())
def test_every_subject_gets_a_name_of_its_own(one, other):
    assert check_name(agent_name(one)) == agent_name(one)
    assert (agent_name(one) == agent_name(other)) <= (one.removeprefix("@") == other.removeprefix("@"))


def test_a_made_up_name_is_nobodys_window():
    name = agent_name("claude|12")
    assert actor_named(Ledger.parse(b"# Project\n"), name).base == name
