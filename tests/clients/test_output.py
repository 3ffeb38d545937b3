"""Reading what clients print. The samples are cut down from real output, which tests/clients/real checks."""

import json
from datetime import UTC, datetime

import pytest

from collab.clients.output import ClientOutput

NOW = datetime(2027, 1, 2, 8, 0)


def read(tmp_path, *lines):
    log = tmp_path / "run.log"
    text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    log.write_text(text, encoding="utf-8")
    output = ClientOutput(log, {"hunter2": "$KEY"})
    output.read(ended=True)
    return output


def claude(result, status=None):
    failed = status is not None
    return {
        "type": "result",
        "total_cost_usd": 0.5,
        "is_error": failed,
        "api_error_status": status,
        "result": result,
    }


def codex(message):
    return {"type": "turn.failed", "error": {"message": message}}


def gemini(message):
    return {"type": "result", "status": "error", "error": {"message": message}, "stats": {}}


@pytest.mark.parametrize(
    ("line", "cause", "seconds"),
    [
        (claude("API Error: Request rejected", 429), "rate limit", None),
        (claude("Credit balance is too low", 400), "quota", None),
        (claude("You've hit your limit · resets 3pm", 429), "quota", 7 * 3600 + 60),
        (claude("Invalid API key · Fix external API key", 401), "login", None),
        (codex("exceeded retry limit, last status: 429 Too Many Requests"), "rate limit", None),
        (codex("You’ve hit your usage limit. Please try again at 9:06 AM."), "quota", 67 * 60),
        (codex("You’ve hit your usage limit. Try again in 2 days 3 hours."), "quota", 51 * 3600),
        (gemini("[API Error: You have exhausted your daily quota on this model.]"), "quota", None),
        (
            gemini("[API Error: Slow down]\nTo increase your limits, request a quota increase"),
            "rate limit",
            None,
        ),
        (
            {"type": "error", "sessionID": "s", "error": {"data": {"message": "No", "statusCode": 429}}},
            "rate limit",
            None,
        ),
        ("Error: rate limit exceeded. Retry after 1.5 seconds", "rate limit", 1.5),
        (claude("API Error: Connection error.", 0), "outage", None),
        ("HTTP 429; Retry-After: 20", "rate limit", 20),
        (codex("Selected model is at capacity. Please try a different model."), "rate limit", None),
        (codex("You hit your spend cap set in your workspace. Increase your spend cap to continue."), "quota", None),
        (codex("Your access token could not be refreshed. Please log out and sign in again."), "login", None),
        (codex("You’ve hit your usage limit. Try again at Jan 3rd, 2027 8:30 AM."), "quota", 24.5 * 3600 + 60),
        (claude("Failed to authenticate: OAuth token revoked. Log in again.", 403), "login", None),
        (claude("Your ANTHROPIC_API_KEY belongs to a disabled organization · Update it", 400), "login", None),
        (claude("You're out of extra usage", 400), "quota", None),
        (claude("You've hit your weekly limit · resets Jan 5, 5:51pm", 429), "quota", 81 * 3600 + 52 * 60),
        (gemini("[API Error: API key expired. Please renew the API key.]"), "login", None),
    ],
)
def test_a_provider_turns_the_client_away(tmp_path, line, cause, seconds):
    refusal = read(tmp_path, line).refusal("", NOW, known_client=True)
    assert (refusal.cause, refusal.seconds) == (cause, seconds)


@pytest.mark.parametrize(
    "lines",
    [
        [claude("I could not get the rate limit to answer 429 Too Many Requests.")],
        [{"type": "thread.started"}, {"type": "item.completed", "item": {"text": "Quota exceeded."}}],
        ['  File "app.py", line 429, in main', "ValueError: no"],
        ["Error 429, retrying", "ok", "writing", "testing", "Segmentation fault"],
        ["psql: connection refused"],
        ["TASK-001 Add a rate limit"],
    ],
)
def test_talk_of_limits_is_no_refusal(tmp_path, lines):
    assert read(tmp_path, *lines).refusal("Do TASK-001 Add a rate limit now.", NOW, known_client=True) is None


@pytest.mark.parametrize("line", ["FAILED test_api: 429 Too Many Requests", "AssertionError: not logged in"])
def test_a_program_of_the_users_own_is_not_judged_by_its_words(tmp_path, line):
    assert read(tmp_path, line).refusal("", NOW, known_client=False, exit_code=1) is None


@pytest.mark.parametrize(
    ("line", "cause", "seconds"),
    [("Retry after 30 s", "rate limit", 30), ("Quota exceeded.", "quota", None), ("Not logged in", "rate limit", None)],
)
def test_a_program_that_exits_with_75_can_say_how_long_to_wait(tmp_path, line, cause, seconds):
    refusal = read(tmp_path, line).refusal("", NOW, known_client=False, exit_code=75)
    assert (refusal.cause, refusal.seconds) == (cause, seconds)


@pytest.mark.parametrize(
    ("now", "resets", "minutes"),
    [
        ("2027-01-02T00:00", "1pm (Asia/Seoul)", 4 * 60 + 1),
        ("2027-01-02T05:00", "1pm (Asia/Seoul)", 23 * 60 + 1),
        ("2027-01-02T04:03", "1pm (Asia/Seoul)", None),
        ("2027-03-13T18:00", "12pm (America/New_York)", 22 * 60 + 1),  # The clocks go forward in between.
        ("2026-12-31T12:00", "Jan 1 at 12am (UTC)", 12 * 60 + 1),
        ("2027-01-01T00:30", "Dec 31, 11pm (UTC)", None),
        ("2027-01-02T00:00", "Feb 31, 1pm (No/Where)", None),
    ],
)
def test_a_limit_lasts_until_the_time_that_it_names(tmp_path, now, resets, minutes):
    output = read(tmp_path, claude(f"You've hit your limit · resets {resets}", 429))
    refusal = output.refusal("", datetime.fromisoformat(now).replace(tzinfo=UTC), known_client=True)
    assert refusal.seconds == (minutes and minutes * 60)


def claude_error(error):
    return {"type": "assistant", "error": error, "message": {"content": []}}


def claude_limit(status, **more):
    limit = {"status": status, "resetsAt": NOW.timestamp() + 500, **more}
    return {"type": "rate_limit_event", "rate_limit_info": limit}


@pytest.mark.parametrize(
    ("events", "cause", "seconds"),
    [
        ([claude_error("authentication_failed")], "login", 30),
        ([claude_error("billing_error")], "quota", 30),
        ([claude_limit("rejected"), claude_error("rate_limit")], "quota", 500),
        ([claude_limit("allowed_warning"), claude_error("rate_limit")], "rate limit", 30),
        ([claude_limit("rejected", isUsingOverage=True), claude_error("rate_limit")], "rate limit", 30),
    ],
)
def test_what_claude_states_as_data_outweighs_its_words(tmp_path, events, cause, seconds):
    output = read(tmp_path, *events, claude("Unavailable. Try again in 30 s", 400))
    refusal = output.refusal("", NOW, known_client=True)
    assert (refusal.cause, refusal.seconds) == (cause, seconds)


def test_costs_add_up_as_the_log_grows(tmp_path):
    step = json.dumps({"type": "step_finish", "part": {"cost": 0.25, "tokens": {"input": 10, "output": 1}}})
    log = tmp_path / "run.log"
    output = ClientOutput(log, {"hunter2": "$KEY"})
    log.write_text(f"{step}\n{step[:20]}")
    output.read()
    assert (output.cost, output.tokens) == (0.25, 11)
    log.write_text(f"{step}\n{step}\n")
    output.read()
    assert (output.cost, output.tokens, output.tail()) == (0.5, 22, "")


def test_the_tail_is_short_plain_text(tmp_path):
    said = {"type": "assistant", "message": {"content": [{"text": "I give up."}]}}
    tail = read(tmp_path, *map(str, range(99)), "x" * 3_000_000, "\x1b[31mhunter2\x07", '{"type": 1', said).tail()
    assert tail.endswith('$KEY\n{"type": 1\nI give up.')
    assert len(tail) < 1500
