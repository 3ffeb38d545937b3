"""Search, and the comparing of words behind it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collab.format.kinds import Task
from collab.format.rewrite import compose
from collab.model.ledger import Ledger
from collab.operations.queries.search import search
from collab.text.words import spaced

from support import cli, connect, refused


def ledger_of(*tasks):
    values = [{"title": each} if isinstance(each, str) else each for each in tasks]
    records = [compose(Task, f"TASK-{number:03}", each).raw for number, each in enumerate(values, 1)]
    return Ledger.parse(b"\n\n".join([b"## Tasks", *records]))


def titles(ledger, query):
    return [record.title for record in search(ledger, query)]


@pytest.mark.parametrize(
    "family",
    [
        "migrate migrates migrated migrating migration migrations",
        "create created creating creation",
        "deploy deploys deployed deploying deployment deployments",
        "query queries queried querying",
        "run runs running",
        "cache caches cached caching",
        "connect connected connection connections",
        "status statuses",
        "process processes processing",
        "retry retries retried",
        "Café cafe CAFÉS cafe\u0301",
        "Straße strasse",
        "Łódź lodz",
        "İzmir izmir",
        "ＡＰＩ api APIs",
        "задача задачи Задачу",
    ],
)
def test_every_form_of_a_word_finds_every_other(family):
    ledger = ledger_of("Unrelated", *family.split())
    for form in family.split():
        assert sorted(titles(ledger, form)) == sorted(family.split()), form


@pytest.mark.parametrize(
    ("query", "found", "not_found"),
    [
        ("create", "Creating users", "Credit cards"),
        ("state", "States", "Static files"),
        ("login", "Login page", "Logout page"),
        ("auth", "Authentication", "Coauthor"),
        ("v2", "API v2", "API v20"),
        ("C++", "Port to C++", "Cache"),
        ("user_id", "Index user_id", "Index"),
        ("登录", "修复用户登录问题", "修复录音问题"),
        ("修复登录", "修复用户登录问题", "添加搜索"),
        ("录", "修复用户登录问题", "添加搜索"),
        ("api", "添加API接口", "添加接口"),
        ("ログイン", "ﾛｸﾞｲﾝ画面を直す", "ログを見る"),
        ("ข้อมูล", "สร้างฐานข้อมูลใหม่", "แก้หน้าจอ"),
        ("로그인", "로그인을 고치기", "검색 추가"),
        ("किताब", "नई किताबें", "काम की बात"),
        ("🚀", "Launch 🚀", "Launch"),
    ],
)
def test_what_is_found_and_what_is_not(query, found, not_found):
    assert titles(ledger_of(not_found, found), query) == [found]


def test_the_best_match_comes_first():
    ledger = ledger_of(
        {"title": "In the text", "description": "The user has a session."},
        "Session of a user",
        "Only a user",
        "User session",
    )
    assert titles(ledger, "user session") == ["User session", "Session of a user", "In the text"]
    assert titles(ledger, "session zebra")[-1] == "In the text"
    assert titles(ledger, "task-3")[0] == "Only a user"


def test_a_users_own_labels_are_searched_and_ours_are_not():
    ledger = ledger_of(
        {"title": "Pay", "priority": "high", "description": "**Warning**\n\nx", "fields": {"gateway": "a"}}
    )
    assert [bool(search(ledger, word)) for word in ("warning", "gateway", "priority", "status")] == [1, 1, 0, 0]


@given(st.text(min_size=1, max_size=20).filter(lambda text: "\0" not in text and text.strip() and spaced(text).strip()))
def test_any_title_finds_itself(title):
    assert search(ledger_of(title), title)


@pytest.mark.anyio
async def test_every_kind_of_record_and_the_archive_are_searched(ann, claude, gemini):
    ann.done(ann.add("Old zebra").record.id)
    assert cli("archive", "--before", "2099-01-01").code == 0
    assert b"Old zebra" not in ann.path.read_bytes()
    ann.comment(ann.add("New").record.id, "Saw a zebra")
    ann.start("Count zebras")
    ann.ticket("bug", "Stripes", actual="The zebra is plain")
    ann.answer(claude.ask("Which animal?").record.id, "A zebra")
    ann.remember("Zebras bite")
    ids = {"TASK-001", "TASK-002", "MISSION-001", "BUG-001", "Q-001", "MEM-001"}
    assert {each["id"] for each in cli("search", "ZEBRAS", "--json").json} == ids
    assert [each["id"] for each in cli("search", "zebra", "--kind", "memory", "--json").json] == ["MEM-001"]
    async with connect(ann.path, "@claude") as agent:
        reply = await agent.list(query="zebra")
    assert all(id in reply for id in ids)
    with refused("duplicate"):
        ann.add("Old zebra")


def test_search_follows_changes(ann):
    ann.add("Zebra")
    assert ann.search("zebra").records
    ann.edit("1", title="Horse")
    assert (ann.search("zebra").records, len(ann.search("horse").records)) == ([], 1)
    ann.delete("1")
    assert not ann.search("horse").records


@pytest.mark.parametrize(("query", "code"), [("", "no-words"), ("?!", "no-words"), ("x" * 2000, "too-large")])
def test_a_query_that_is_none_is_refused(ann, query, code):
    with refused(code):
        ann.search(query)
