"""The page in real Chromium."""

import random
import re
import shutil
import time
from contextlib import ExitStack
from itertools import combinations

import pytest

from collab.runner.options import RunSettings
from collab.runner.supervisor import Supervisor

from support import hand_edit, needs_posix_shell
from support.board_server import CHROMIUM, chromium, request, serving

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

VIEWS = ("Needs you", "Board", "Tickets", "Progress", "Graph", "Team", "Activity")


# Not for the session: while Playwright runs, no other event loop can in this thread.
@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(60_000)
        yield page


@pytest.fixture
def visit(tab, ann):
    """Opens Ann's board. A script error, a breach of the policy or a request to another host fails the test."""
    faults = []
    with ExitStack() as stack:
        listeners = {
            "pageerror": lambda error: faults.append(error.stack),
            "console": lambda line: "Failed to load resource" in line.text or faults.append(line.text),
            "request": lambda sent: sent.url.startswith(open.board.address) or faults.append(sent.url),
        }
        for event, listener in listeners.items():
            tab.on(event, listener)
            stack.callback(tab.remove_listener, event, listener)

        def open(query="", width=1440):
            open.board = open.board or stack.enter_context(serving(ann))
            tab.set_viewport_size({"width": width, "height": 800})
            tab.goto(f"{open.board.address}?{query}")
            return tab

        open.board = None  # It starts at the first visit, so that it takes nothing of the set-up for a change.
        yield open
        tab.goto("about:blank")  # Or the page would go on calling this board during the next test.
    assert not faults


def card(page, id, column=None):
    return page.locator(f"{f'[data-column={column}]' * bool(column)} [data-id={id}]")


def at_rest(scope):
    """Until an action is over the page may still shift, and a click or a drop would miss."""
    expect(getattr(scope, "page", scope).locator("body.busy")).to_have_count(0)


def press(scope, name):
    at_rest(scope)
    scope.get_by_role("button", name=name, exact=True).click()


def drag(page, id, column):
    at_rest(page)
    card(page, id).drag_to(page.locator(f"[data-column={column}]"))


def show(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page.locator(f"main.view-{'home' if view == VIEWS[0] else view.lower()}")).to_be_attached()


def await_hand_edit(board):
    """Seen only together with the next write, an edit would count as part of that."""
    feed, deadline = f"/{board.keys.secret}/api/page?view=activity", time.monotonic() + 60
    while all(event["by"] for event in request(board.port, feed).json["data"]["events"]):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_drag_moves_a_task_and_a_refused_one_says_why(visit, ann):
    ann.add([{"title": "Schema"}, {"title": "Tables", "depends_on": ["Schema"]}])
    page = visit("view=board")
    drag(page, "TASK-001", "in_progress")
    expect(card(page, "TASK-001", "in_progress")).to_contain_text("@ann")
    assert ann.show("1").record.holder == "@ann"

    drag(page, "TASK-002", "done")
    expect(page.get_by_role("alert")).to_contain_text("TASK-002 waits for TASK-001")
    expect(card(page, "TASK-002", "todo")).to_be_visible()
    assert ann.show("2").record.status == "todo"

    press(page, "Override")
    expect(card(page, "TASK-002", "done")).to_be_visible()
    assert ann.show("2").record.last("forced")


def test_the_view_that_the_page_opened_on_stays_when_a_question_comes(visit, ann, claude):
    ann.add("Schema")
    page = visit()
    expect(card(page, "TASK-001", "todo")).to_be_visible()
    claude.ask("Which database?", to="owner")
    expect(page).to_have_title(re.compile(r"^\(1\) "))
    expect(card(page, "TASK-001", "todo")).to_be_visible()


def test_the_keyboard_moves_a_task_and_keeps_its_place(visit, ann):
    ann.add([{"title": "Schema"}, {"title": "Login"}])
    page = visit("view=board")
    page.get_by_role("link", name="Schema").focus()
    for key in ("ArrowDown", "m", "ArrowDown", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.get_by_label("Reason", exact=True).fill("No keys yet")
    page.keyboard.press("Control+Enter")
    expect(card(page, "TASK-002", "blocked")).to_contain_text("No keys yet")
    expect(page.get_by_role("link", name="Login")).to_be_focused()

    page.keyboard.press("Enter")
    expect(page.get_by_role("complementary")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="Login")).to_be_focused()


def test_what_needs_a_person_is_settled_on_the_spot(visit, ann, claude):
    claude.add("Deploy", needs_approval=["publish_or_deploy"], description="To staging")
    ann.add([{"title": "Tables", "review": "required"}, {"title": "Old"}, {"title": "New", "depends_on": ["Old"]}])
    claude.done("2", note="They are in")
    claude.ask("Postgres or SQLite?", to="owner")
    ann.edit("3", status="cancelled")
    claude.handover("The schema is half done", to="@ann")
    page = visit()
    expect(page).to_have_title("(5) Kanban")
    press(card(page, "MEM-001"), "Mark as read")

    claude.edit("1", description="To production")
    approval = card(page, "TASK-001")
    expect(approval).to_contain_text("To production")
    expect(approval.get_by_role("button", name="Approve")).to_be_disabled()
    press(approval, "I have read it again")
    press(approval, "Approve")
    expect(approval).to_have_count(0)
    assert ann.show("1").record.approved_by.startswith("@ann")

    card(page, "Q-001").get_by_role("textbox").fill("SQLite")
    press(page, "Answer")
    expect(page).to_have_title("(2) Kanban")
    press(card(page, "TASK-002"), "Approve")
    press(page, "Go on without TASK-003")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert ann.show("Q-1").record.answer == "SQLite"
    assert (ann.show("2").record.status, ann.show("4").record.depends_on) == ("done", ())


def test_no_key_picks_one_of_two_verdicts(visit, ann, claude):
    claude.add("Deploy", needs_approval=["publish_or_deploy"])
    ann.add([{"title": "Tables", "review": "required"}, {"title": "Login", "review": "qa"}])
    claude.done("2")
    claude.done("3")
    before = ann.path.read_bytes()
    for id in ("TASK-001", "TASK-002", "TASK-003"):
        page = visit(f"view=home&open={id}")
        for form in (card(page, id).locator("form"), page.locator(".to-settle form")):
            form.get_by_role("textbox").fill("No, do NOT do this")
            for key in ("Control+Enter", "Meta+Enter", "Enter"):
                page.keyboard.press(key)
            form.evaluate("(form) => form.requestSubmit()")
            expect(form.get_by_role("alert")).to_contain_text("Not sent yet. Choose")
        at_rest(page)
    assert ann.path.read_bytes() == before
    press(card(page, "TASK-001"), "Reject")
    expect(card(page, "TASK-001")).to_have_count(0)
    assert ann.show("1").record.last("rejected").note == "No, do NOT do this"


def test_an_approval_shows_its_criteria_and_can_be_withdrawn(visit, ann, claude):
    claude.add("Rent a server", needs_approval=["spend_money"], criteria=["It has `1` CPU"])
    page = visit()
    approval = card(page, "TASK-001")
    expect(approval).to_contain_text("It has `1` CPU")
    claude.edit("1", add_criteria=["and 40 GPUs"])
    expect(approval).to_contain_text("and 40 GPUs")
    expect(approval.get_by_role("button", name="Reject")).to_be_disabled()
    press(approval, "I have read it again")
    press(approval, "Approve")
    expect(approval).to_have_count(0)
    press(page, "Withdraw")
    press(approval, "Approve")
    expect(approval).to_have_count(0)

    claude.claim("1")
    visit("view=board&open=TASK-001").get_by_placeholder("Why, if you like").fill("Too dear")
    press(page, "Withdraw the approval")
    expect(card(page, "TASK-001", "todo")).to_contain_text("approval")
    assert "Too dear" in " ".join(claude.news())


def test_an_answer_waits_until_a_reworded_question_is_read_again(visit, ann, claude):
    claude.ask("May I delete the cache?", to="owner")
    page = visit()
    answer = page.get_by_placeholder("Your answer")
    answer.fill("Yes")
    claude.edit("Q-1", title="May I delete the database?")
    expect(page.get_by_role("alert")).to_contain_text("The title changed")
    page.keyboard.press("Control+Enter")
    page.reload()
    expect(answer).to_have_value("Yes")
    expect(page.get_by_role("button", name="Answer")).to_be_disabled()
    assert not ann.show("Q-1").record.answer

    press(page, "I have read it again")
    answer.fill("No")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".need")).to_have_count(0)
    assert ann.show("Q-1").record.answer == "No"


def resubmit(author, id, note):
    author.edit(id, status="todo")
    author.done(id, note=note)


def test_a_verdict_waits_until_a_new_submission_is_read_in_that_tab(visit, ann, claude):
    ann.add("Tables", review="required")
    claude.done("1", note="Made them")
    page = visit()
    card(page, "TASK-001").get_by_role("textbox").fill("Fine")
    resubmit(claude, "1", "Dropped them")
    with page.context.browser.new_page() as other:
        other.goto(page.url)
        expect(other.get_by_role("button", name="Approve")).to_be_enabled()
    expect(page.get_by_role("alert")).to_contain_text("The submission changed")
    expect(card(page, "TASK-001").get_by_role("textbox")).to_have_value("Fine")
    for name in ("Approve", "Send back"):
        expect(page.get_by_role("button", name=name)).to_be_disabled()
    press(page, "I have read it again")
    press(page, "Send back")
    expect(page.locator(".need")).to_have_count(0)

    claude.show("1")
    claude.done("1", note="Made them again")
    press(page, "Approve")
    expect(page.locator(".need")).to_have_count(0)
    assert ann.show("1").record.status == "done"


def test_a_persons_comment_is_read_by_opening_the_panel_and_not_by_an_update(visit, ann, claude):
    ann.register("@bob", type="human")
    bob = ann.acting_as("@bob")
    ann.add([{"title": "Tables"}, {"title": "Login"}], review="required")
    for id in "12":
        claude.done(id)
        bob.comment(id, "Mind the index")
    page = visit("view=home&open=TASK-001")
    press(card(page, "TASK-001"), "Approve")
    expect(card(page, "TASK-001")).to_have_count(0)

    page.get_by_role("heading", name="Login").get_by_role("link").click()
    expect(page.get_by_role("complementary", name="TASK-002")).to_be_focused()
    bob.comment("2", "Do not pass this")
    expect(page.locator(".history")).to_contain_text("Do not pass this")
    press(card(page, "TASK-002"), "Approve")
    expect(page.get_by_role("alert")).to_contain_text("Do not pass this")
    expect(page.get_by_role("alert")).not_to_contain_text("Mind the index")
    assert ann.ledger().find("2").status == "review"
    press(card(page, "TASK-002"), "Approve")
    expect(card(page, "TASK-002")).to_have_count(0)


def test_a_drag_to_done_passes_only_the_submission_that_was_read(visit, ann, claude):
    ann.add("Tables", review="required")
    claude.done("1", note="Made them")
    page = visit("view=board&open=TASK-001")
    press(page, "Close the panel")
    resubmit(claude, "1", "Dropped them")
    ann.add("Login")
    expect(card(page, "TASK-002")).to_be_visible()
    drag(page, "TASK-001", "done")
    expect(page.get_by_role("complementary")).to_contain_text("Dropped them")
    assert ann.show("1").record.status == "review"
    press(page, "I have read it again")
    press(page, "Close the panel")
    drag(page, "TASK-001", "done")
    expect(card(page, "TASK-001", "done")).to_be_visible()


def test_a_reworded_handover_or_task_is_read_again_but_not_ones_own_change(visit, ann, claude):
    claude.handover("Half done", to="@ann")
    ann.add("Tables", criteria=["Up"])
    page = visit("view=home&open=TASK-001")
    press(page, "Edit")
    page.get_by_label("Description").fill("For users")
    press(page, "Save")
    claude.comment("1", "On it")
    expect(page.locator(".history")).to_contain_text("On it")
    at_rest(page)
    expect(page.get_by_role("alert")).to_have_count(0)

    claude.edit("MEM-1", description="And the backup is gone")
    claude.show("1")
    claude.edit("1", description="For users and orders")
    expect(page.get_by_role("button", name="Mark as read")).to_be_disabled()
    expect(page.get_by_label("Up", exact=True)).to_be_disabled()


def test_fixing_a_criterion_keeps_the_tick_that_a_bot_sets_meanwhile(visit, ann, claude):
    ann.add("Tables", criteria=["Old", "It laods", "It saves"])
    claude.claim("1")
    claude.edit("1", check=[3])
    page = visit("view=home&open=TASK-001")
    press(page, "Edit")
    page.get_by_label("Criterion 2", exact=True).fill("It loads")
    press(page, "Remove criterion 1")
    page.get_by_label("Criterion 2 is met").uncheck()
    press(page, "Add a criterion")
    page.keyboard.type("New")
    claude.edit("1", check=[2])
    expect(page.get_by_label("Criterion 1 is met")).to_be_checked()
    expect(page.get_by_role("alert")).to_have_count(0)
    press(page, "Save")
    expect(page.get_by_label("It loads")).to_be_checked()
    assert ann.show("1").record.criteria == (("It loads", True), ("It saves", False), ("New", False))


def test_a_review_of_failed_work_says_that_it_failed(visit, ann, claude):
    ann.add("Tables", criteria=["They load"])
    claude.done("1", outcome="failed", note="The dump is corrupt")
    expect(card(visit("view=board"), "TASK-001", "review")).to_contain_text("Failed")
    page = visit("view=home&open=TASK-001")
    for place in (card(page, "TASK-001"), page.get_by_role("complementary")):
        expect(place).to_contain_text("The work failed")
    press(card(page, "TASK-001"), "Accept the failure")
    expect(page.locator(".toast")).to_contain_text("it is done, and failed")


def test_a_double_click_settles_one_thing(visit, ann, claude):
    claude.add([{"title": "Buy a domain"}, {"title": "Rent a server"}], needs_approval=["spend_money"])
    page = visit()
    press(card(page, "TASK-001"), "Approve")
    expect(card(page, "TASK-001")).to_have_count(0)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    press(card(page, "TASK-002"), "Reject")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert [entry.action for entry in ann.show("2").record.history] == ["created", "rejected"]


def test_the_graph_keeps_tasks_apart_and_in_order(visit, ann):
    dice = random.Random(1)
    links = [dice.sample(range(1, later), min(later - 1, dice.randrange(3))) for later in range(1, 41)]
    tasks = [
        {"id": f"N-{n}", "title": f"Step {n}", "depends_on": [f"N-{each}" for each in firsts]}
        for n, firsts in enumerate(links, 1)
    ]
    ann.add(tasks, allow_duplicate=True)
    page = visit("view=graph")
    expect(page.locator(".node.critical")).to_have_count(len(ann.status().critical_path))
    boxes = dict(page.locator(".node").evaluate_all("(all) => all.map((n) => [n.id, n.getBoundingClientRect()])"))
    for later, firsts in enumerate(links, 1):
        assert all(boxes[f"node-N-{first}"]["right"] < boxes[f"node-N-{later}"]["left"] for first in firsts)
    for a, b in combinations(boxes.values(), 2):
        assert a["left"] != b["left"] or abs(a["top"] - b["top"]) > a["height"]


def test_live_updates_and_damage_spare_what_is_being_typed(visit, ann, claude, path):
    ann.add("Tables")
    page = visit("view=board&open=TASK-001")
    comment = page.get_by_placeholder("Add a comment")
    comment.fill("Mind index")
    for _ in " index":
        page.keyboard.press("ArrowLeft")

    hand_edit(path, "· Tables", "· All tables")
    expect(card(page, "TASK-001")).to_contain_text("All tables")
    await_hand_edit(visit.board)
    claude.claim("1")
    expect(card(page, "TASK-001", "in_progress")).to_contain_text("@claude")

    whole = path.read_bytes()
    path.write_bytes(whole + b"\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n")
    line = whole.count(b"\n") + 2
    expect(page.get_by_role("status")).to_contain_text(f"COLLAB.md:{line}")
    expect(page.locator(".at-fault")).to_have_text(f"{line}<<<<<<< HEAD")
    path.write_bytes(whole)
    expect(page.get_by_role("status")).to_be_empty()

    page.keyboard.type(" the")
    page.reload()
    expect(comment).to_have_value("Mind the index")
    press(page, "Comment")
    expect(comment).to_have_value("")
    assert ann.show("1").record.last("commented").note == "Mind the index"
    show(page, "Activity")
    expect(page.get_by_role("main")).to_contain_text("By hand: edited TASK-001")


def test_an_answer_that_comes_too_late_is_not_lost(visit, ann, claude):
    claude.ask("Which port?", to="owner")
    page = visit()
    page.get_by_placeholder("Your answer").fill("8080, since")
    ann.answer("Q-1", "80")
    expect(page.locator(".unsent")).to_contain_text("8080, since")
    page.reload()
    expect(page.locator(".unsent")).to_contain_text("8080, since")
    press(page, "Discard")
    expect(page.locator(".unsent")).to_have_count(0)


def test_an_edit_of_an_outdated_record_is_shown_as_a_clash(visit, ann, claude):
    ann.add("Tables")
    page = visit("view=home&open=TASK-001")
    press(page, "Edit")
    page.get_by_label("Title").fill("My tables")
    claude.edit("1", title="Their tables", priority="high")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("you changed it too.*Their tables.*Priority.*high"))
    expect(page.get_by_label("Title")).to_have_value("My tables")
    expect(page.get_by_label("Priority")).to_have_value("high")
    page.keyboard.press("Enter")
    press(page, "Save my changes anyway")
    expect(page.get_by_role("heading", name="My tables")).to_be_visible()
    assert [entry.by for entry in ann.show("1").record.history] == ["@ann", "@claude", "@ann"]
    assert ann.show("1").record.priority == "high"


def test_new_tasks_and_tickets(visit, ann):
    page = visit()
    page.get_by_role("link", name="Add a task").click()
    page.get_by_label("Title").fill("Tables")
    page.get_by_label("Acceptance criteria").fill("Up\nDown")
    page.get_by_label("Depends on").fill("TASK-404")
    press(page, "Add task")
    expect(page.get_by_role("alert")).to_contain_text("TASK-404")
    page.get_by_label("Depends on").fill("")
    press(page, "Add task")
    page.get_by_label("Down").click()
    expect(page.get_by_role("complementary")).to_contain_text("edited criteria")
    assert ann.show("1").record.criteria == (("Up", False), ("Down", True))

    page.get_by_role("link", name="New", exact=True).click()
    page.get_by_label("Kind").select_option("bug")
    page.get_by_label("Severity").select_option("critical")
    page.get_by_label("Title").fill("It crashes")
    press(page, "Add ticket")
    press(page, "Make it a task")
    expect(page.get_by_role("complementary")).to_contain_text("TASK-002")
    assert ann.show("2").record.priority == "urgent"


def test_filters_and_search_live_in_the_address(visit, ann):
    ann.add([{"title": "User tables", "tags": "db"}, {"title": "User page"}, {"title": "Backups", "tags": "db"}])
    page = visit("view=board")
    page.get_by_label("Tag").select_option("db")
    page.get_by_role("searchbox").press_sequentially("user t")
    expect(page).to_have_url(re.compile(r"\?view=board&tag=db&query=user\+t$"))
    show(page, "Team")
    page.go_back()
    expect(page.locator(".card-title")).to_have_text(["User tables"])
    expect(page.get_by_label("Tag")).to_have_value("db")
    expect(page.get_by_role("searchbox")).to_have_value("user t")


def test_markup_in_every_field_stays_text_and_every_view_fits_a_phone(visit, ann, claude, path):
    def evil(field):
        return f"<img src=x onerror=alert(1)><i id=evil>{field}{'W' * 40}</i>"

    def all_evil(*fields):
        return {field: evil(field) for field in fields}

    link = "\n\n[a](javascript:alert(1)) ![b](https://example.com/b.png)"
    hand_edit(path, "project: Kanban", f"project: {evil('project')}")
    mission = ann.start(evil("objective"), criteria=[evil("goal")], constraints=[evil("constraints")]).record
    lists = {"tags": [evil("tags")], "files": [evil("files")], "criteria": [evil("criteria")]}
    task = {"description": evil("description") + link, "fields": all_evil("own"), **lists, "allow_duplicate": True}
    approval = claude.add(evil("title"), needs_approval=["spend_money"], depends_on=["1"], **task).record
    review, blocked, held = (ann.add(evil(name), review="required", **task).record for name in ("a", "b", "c"))
    claude.done(review.id, check="all", note=evil("summary"))
    ann.edit(blocked.id, status="blocked", note=evil("reason"))
    claude.claim(held.id)
    claude.comment(approval.id, evil("comment") + link)
    claude.ask(evil("question"), to="owner")
    ann.answer(claude.ask(evil("other"), to="owner").record.id, evil("answer"))
    ann.ticket("bug", evil("bug"), all_evil("steps", "expected", "actual", "components"))
    ann.broadcast(evil("broadcast"))

    page = visit(width=360)

    def check(scope, *fields):
        for field in fields:
            expect(scope).to_contain_text(f"<img src=x onerror=alert(1)><i id=evil>{field}")
        assert page.locator("#evil, main img, aside img, [href^=javascript]").count() == 0
        assert scope.evaluate("(node) => node.scrollWidth <= node.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    shown = ("title description summary reason question", "title", "bug", "objective", "title", "c", "broadcast")
    for view, fields in zip(VIEWS, shown, strict=True):
        show(page, view)
        check(page.get_by_role("main"), *fields.split())
    for id, fields in {
        mission.id: "objective goal constraints",
        approval.id: "title description tags files criteria own comment",
        review.id: "description summary",
        "Q-002": "answer",
        "BUG-001": "steps expected actual components",
    }.items():
        check(visit(f"open={id}", width=360).locator(".panel-body"), *fields.split())
    expect(page).to_have_title(re.compile("<img"))


def test_an_empty_project_says_how_to_begin_and_a_lost_server_is_noticed(visit):
    page = visit()
    for view in VIEWS:
        show(page, view)
        expect(page.locator(".empty, .event").first).to_be_visible()
    visit.board.should_exit = True
    expect(page.get_by_role("status")).to_contain_text("does not answer")


def test_the_page_works_where_the_browser_refuses_storage(tab, ann):
    ann.add("Schema")
    with serving(ann) as board, tab.context.browser.new_context() as context:
        context.add_init_script(
            """for (const area of ["localStorage", "sessionStorage"])
              Object.defineProperty(window, area, { get() { throw new DOMException("", "SecurityError"); } });"""
        )
        page = context.new_page()
        page.goto(f"{board.address}?view=board&open=TASK-001")
        page.get_by_placeholder("Add a comment").fill("Seen")
        press(page, "Comment")
        expect(page.get_by_role("complementary").locator(".history")).to_contain_text("Seen")


@needs_posix_shell
def test_a_failed_runs_output_is_shown_as_text_from_the_logs(visit, ann):
    ann.add("Login")
    Supervisor(ann, RunSettings(["@bot=seq 99; echo '<b>no' 'database</b>'; exit 1"], attempts=1)).run()
    for query in ("view=home", "view=team&open=TASK-001", "view=activity"):
        expect(visit(query).locator(".program-output pre:visible")).to_contain_text("99\n<b>no database</b>")
    shutil.rmtree(ann.location.state / "runner" / "logs")
    expect(visit("view=home").locator(".program-output:visible").first).to_contain_text("is not in this clone")
