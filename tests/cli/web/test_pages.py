"""What the server gives the page and does for it, without HTTP."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import collab
from collab.board.actions import act
from collab.board.markup import markdown
from collab.board.pages import MOST_NODES, PAGE, page

from support import hand_edit, refused
from support.showcase import showcase

VIEWS = ("home", "board", "tickets", "progress", "graph", "team", "activity")


def look(project, **asked):
    return json.loads(json.dumps(page(project, asked, [])))


def do(project, verb, **arguments):
    return act(project, verb, json.dumps(arguments).encode())


def version(project, id):
    return look(project, open=id)["record"]["version"]


def move(project, id, was, to, **more):
    return do(project, "move", id=id, was=was, to=to, **{"version": version(project, id), **more})


def form_version(project, id, *names):
    fields = look(project, open=id)["record"]["fields"]
    return {part: digest for each in fields if each["name"] in names for part, digest in each["version"].items()}


def edit(project, id, values, seen=None):
    seen = seen or form_version(project, id, *values)
    return do(project, "edit", id=id, values=values, version=seen, criteria=[])


def test_every_view_and_every_kind_of_record_can_be_shown(tmp_path):
    project = collab.Project(showcase(tmp_path))
    project.remember("Prices include VAT", kind="decision")
    for view in VIEWS:
        assert "error" not in look(project, view=view)["data"]
    for record in project.list(kind="all").records:
        assert look(project, view="team", open=record.id)["record"]["title"] == record.title
    assert [need["need"] for need in look(project)["data"]["needs"]] == ["approval", "answer", "review", "stuck"]


def test_a_bad_filter_or_id_spoils_only_its_own_part(ann):
    shown = look(ann, view="board", priority="soonish", open="TASK-9")
    assert (shown["data"]["error"]["code"], shown["record"]["error"]["code"]) == ("bad-value", "not-found")
    assert shown["summary"]["project"] == "Kanban"


def test_a_broken_record_is_shown_with_its_line_and_the_rest_keeps_working(ann, path):
    ann.add([{"title": "Tables"}, {"title": "Login"}])
    hand_edit(path, "status: todo", "status: someday")
    line = path.read_text(encoding="utf-8").splitlines().index("- status: someday") + 1
    shown = look(ann, open="1")
    assert f"line {line}" in shown["data"]["needs"][0]["fault"]["message"]
    assert shown["record"]["fields"] is None
    move(ann, "2", "todo", "done")
    assert [column["total"] for column in look(ann, view="board")["data"]["columns"]] == [0, 0, 0, 0, 1, 1]


def test_long_lists_come_in_pieces_with_their_true_totals(ann):
    chain = [{"title": f"Step {n}", "depends_on": [f"Step {n - 1}"] * bool(n)} for n in range(MOST_NODES + 5)]
    ann.add(chain, allow_duplicate=True)
    for more, count in (("", PAGE), ("todo,done,todo", 4 * PAGE)):
        todo = look(ann, view="board", more=more)["data"]["columns"][1]
        assert (len(todo["tasks"]), todo["total"]) == (count, len(chain))
    graph = look(ann, view="graph")["data"]
    assert (len(graph["nodes"]), graph["left_out"], graph["critical"]) == (MOST_NODES, 5, len(chain))
    assert look(ann, view="graph", around=str(len(chain)))["data"]["nodes"][-1]["title"] == chain[-1]["title"]


def test_a_graph_that_is_cut_short_keeps_the_critical_path_and_hangs_together(ann):
    firsts = [{"title": f"Build {n}"} for n in range(MOST_NODES)]
    seconds = [{"title": f"Ship {n}", "depends_on": [f"Build {n}"]} for n in range(MOST_NODES)]
    ann.add([*firsts, *seconds, {"title": "Party", "depends_on": [seconds[-1]["title"]]}], allow_duplicate=True)
    graph = look(ann, view="graph")["data"]
    assert sum(node["critical"] for node in graph["nodes"]) == 3
    assert len(graph["edges"]) == MOST_NODES // 2


def test_an_edit_clashes_only_over_a_field_that_somebody_else_changed(ann, claude, clock):
    ann.add("Tables")
    claude.claim("1")
    title = form_version(ann, "1", "title")
    claude.edit("1", title="All tables")
    edit(ann, "1", {"tags": "db, sql", "own:sprint": "4"})
    task = ann.show("1").record
    assert (task.title, task.tags, task.fields) == ("All tables", ("db", "sql"), {"sprint": "4"})
    sprint = form_version(ann, "1", "own:sprint")
    claude.show("1")
    claude.edit("1", fields={"sprint": "5"})
    ann.show("1")
    for values, seen in (({"title": "Other"}, title), ({"own:sprint": "6"}, sprint)):
        with refused("unread"):
            edit(ann, "1", values, seen)


def test_a_task_typed_by_hand_can_be_edited_before_it_has_an_id_in_the_file(ann, path, clock):
    ann.add("First")
    hand_edit(path, "## Tasks\n", "## Tasks\n\n- [ ] Jotted down\n")
    seen = version(ann, "2")
    clock.advance(minutes=1)
    edit(ann, "2", {"priority": "high"})
    move(ann, "2", "todo", "backlog", version=seen)
    assert (ann.show("2").record.priority, ann.show("2").record.status) == ("high", "backlog")


def test_nothing_is_approved_ticked_or_moved_that_has_changed(ann, claude):
    claude.add("Deploy", needs_approval=["publish_or_deploy"], description="To staging")
    claude.add("Tables", criteria=["Up", "Down"])
    seen, criteria = version(ann, "1"), version(ann, "2")
    claude.edit("1", description="To production")
    ann.edit("2", criteria=["Down", "Up"])
    claude.claim("2")
    for verb in ("approve", "reject"):
        with refused("unread"):
            do(ann, verb, id="1", version=seen)
    with refused("unread"):
        do(ann, "tick", id="2", version=criteria, number=1, done=True)
    with refused("clash"):
        move(ann, "2", "todo", "backlog", force=True)
    with refused("clash"):
        move(ann, "2", "in_progress", "backlog", holder="@codex", force=True)


def test_nothing_is_answered_promoted_or_marked_as_read_that_has_changed(ann, claude):
    ids = [
        claude.ask("Which port?", to="owner").record.id,
        claude.ticket("bug", "It crashes").record.id,
        claude.handover("Half done", to="@ann").record.id,
    ]
    question, ticket, handover = ({"id": id, "version": version(ann, id)} for id in ids)
    for id in ids:
        claude.edit(id, description="And one more thing")
    with refused("unread"):
        do(ann, "answer", note="80", **question)
    with refused("unread"):
        do(ann, "promote", **ticket)
    with refused("unread"):
        do(ann, "move", was="current", to="received", **handover)


def test_an_approval_shows_what_markdown_would_hide(ann, claude):
    text = 'Restart [staging](http://a "and drop the database")\n\n[x]: also-production'
    claude.add("Restart", needs_approval=["modify_production"], description=text)
    assert look(ann)["data"]["needs"][0]["approval"]["text"][0][2] == [text]


def test_a_refusal_says_whether_a_person_can_override_it(ann, claude):
    ann.add([{"title": "First"}, {"title": "Second", "depends_on": ["First"]}])
    ann.add("Pay", needs_approval=["spend_money"])
    for who, id, code, forceable in (
        (ann, "2", "dependency", True),
        (claude, "2", "dependency", False),
        (ann, "3", "approval", False),
    ):
        with refused(code) as caught:
            move(who, id, "todo", "in_progress")
        assert ("override" in caught.value.to_json()["error"]) == forceable
    assert not ann.list(status="in_progress").records


def test_an_unread_comment_is_not_offered_as_something_to_override(ann):
    ann.add("Tables")
    ann.acting_as("@bob").comment("1", "Not yet")
    with refused("unread") as caught:
        move(ann, "1", "todo", "done")
    assert "override" not in caught.value.to_json()["error"]


def test_a_move_out_of_review_is_a_verdict(ann, claude):
    ann.add("Tables", review="required")
    claude.done("1")
    first_round = version(ann, "1")
    with refused("no-reason"):
        move(ann, "1", "review", "todo")
    move(ann, "1", "review", "in_progress", note="Add an index")
    assert claude.show("1").record.holder == "@claude"
    claude.done("1")
    with refused("unread"):
        move(ann, "1", "review", "done", version=first_round)
    move(ann, "1", "review", "done")
    assert ann.show("1").record.last("approved").by == "@ann"
    ann.add("Her own")
    ann.done("2", review=True)
    move(ann, "2", "review", "todo")
    assert ann.show("2").record.status == "todo"


def test_the_chart_counts_a_task_when_it_was_done(ann, claude, clock):
    ann.add([{"title": "Kept"}, {"title": "Reopened"}, {"title": "Cancelled"}])
    then = int(clock().timestamp())
    claude.done("1")
    claude.done("2")
    ann.edit("3", status="cancelled")
    clock.advance(days=2)
    ann.comment("1", "Thanks")
    ann.reopen("2")
    assert look(ann, view="progress")["data"]["finished"] == [[then, 1]]


def elements(tree):
    for node in tree:
        if not isinstance(node, str):
            yield node
            yield from elements(node[2])


PIECES = [
    "[a](",
    "![a](",
    "<",
    ">",
    ")",
    "javascript:x",
    "JAVA&#83;CRIPT:x",
    "data:x",
    "https://a",
    "//a",
    "<img src=x>",
]
PIECES += ["\n", "\n\n", "# ", "- [x] ", "1. ", "> ", "`", "```", "*", "|a|\n|-|\n", "[a]: ", "[a]", " ", "<script>"]
TAGS = "p a br hr em strong del code pre blockquote ul ol li h4 h5 h6 table thead tbody tr th td"


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_markdown_becomes_only_harmless_elements(text):
    for tag, attributes, _ in elements(markdown(text)):
        assert tag in TAGS.split()
        assert attributes.keys() <= {"class", "start", "href", "target", "rel"}
        assert attributes.get("href", "https://").startswith("https://")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a <b>c</b> &amp; `&amp;`", "a <b>c</b> & &amp;"),
        ("?a=1&copy=2", "?a=1&copy=2"),
        ("[docs](docs/a.md)", "docs (docs/a.md)"),
        ("<!-- hidden -->", "<!-- hidden -->"),
        ("x" * 30_000, "x" * 30_000),
    ],
    ids=range(5),
)
def test_markdown_hides_no_text(text, shown):
    def words(tree):
        return "".join(node if isinstance(node, str) else words(node[2]) for node in tree)

    assert words(markdown(text)) == shown


def test_the_first_view_is_the_board_unless_something_needs_the_person(ann, claude):
    assert look(ann)["view"] == "home"
    ann.add("Schema")
    assert look(ann)["view"] == "board"
    claude.ask("Which database?", to="owner")
    assert look(ann)["view"] == "home"


def test_cancelled_work_is_not_counted_as_done_and_the_feed_shows_no_marks(ann):
    marks = [task.uid for task in ann.add([{"title": title} for title in ("Schema", "Logo", "Login")]).records]
    ann.done("1")
    ann.edit("2", status="cancelled")
    ann.delete("3")
    home = look(ann, view="home")["data"]
    assert {each["label"]: each["total"] for each in home["counts"] if each["total"]} == {"Done": 1, "Cancelled": 1}
    assert not any(mark in str(home["events"]) for mark in marks)
