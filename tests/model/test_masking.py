"""Secrets in an agent's text are masked before they reach the ledger. All of these are made up."""

import json

import pytest

from collab.model.secrets import masked

from support import cli, connect, errors, hand_edit, refused

RANDOM = "q7Zr2Lm9Xc4Vb8Nw1Ks5Hd3Jf6Gt0Py2Ua7Ei4Oo"
TOKEN = "ghp_" + RANDOM[:36]
URL = f"postgres://app:{RANDOM[:12]}@db/prod"


def private_key(gap="\n", *headers):
    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    return gap.join([begin, *headers, RANDOM + RANDOM[:24], RANDOM[::-1] + "ab+/", "Qw==", end])


@pytest.mark.parametrize(
    "secret",
    [
        TOKEN,
        *(prefix + RANDOM for prefix in ("github_pat_", "glpat-", "sk-ant-api03-", "sk_live_", "xoxb-12-", "npm_")),
        "AIza" + RANDOM[:35],
        "AKIA" + RANDOM[:16].upper(),
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
        private_key(),
        private_key(" "),
        private_key("\\n"),
        private_key("\n> "),
        private_key("\n", "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC,0123456789ABCDEF", ""),
        private_key().partition("\nQw==")[0],
    ],
    ids=lambda secret: secret[:12],
)
def test_a_secret_of_a_known_shape_is_masked_and_the_agent_is_told(ann, claude, secret):
    ann.add("Login")
    assert claude.comment("1", f"Use {secret}; it works").record.history[-1].note == "Use REDACTED; it works"
    (told,) = claude.news()
    assert "stored as REDACTED" in told
    assert claude.news() == []


@pytest.mark.parametrize("password", ["hunter2", "p@ss:w0rd", "a/b+c=", "50%25&amp", "$ecret1", "123456"])
@pytest.mark.parametrize("user", ["app", ""])
def test_only_the_password_of_a_url_is_masked(user, password):
    assert masked(f"At db://{user}:{password}@host/x, ask a@b.c") == f"At db://{user}:REDACTED@host/x, ask a@b.c"


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 0123456789abcdef0123456789abcdef01234567, see 123e4567-e89b-12d3-a456-426614174000",
        *(f"https://user:{word}@host" for word in ("${PASS}", "$PASS", "<password>", "{{ pw }}", "password", "****")),
        "https://user:${DB_PASS:-x}@host https://user:%s@host https://u:YOUR_TOKEN@host https://u:$(cat pw)@host",
        "http://localhost:3000/@ann/pkg http://[::1]:80/@x http://host:8080,ann@example.com http://h:${PORT}/@vite",
        "ssh://git@github.com:org/repo@v1 git@github.com:org/repo.git docker://alpine:3.18@sha256:abc",
        "sk-learn-pipeline-for-the-second-model, task_test_abcdefghijklmnopqrstuvwxyz",
        f"ghp_{'x' * 36} AKIAIOSFODNN7EXAMPLE",
        "-----BEGIN RSA PRIVATE KEY----- followed by the key, and -----END RSA PRIVATE KEY-----",
    ],
)
def test_ordinary_text_and_placeholders_stay(ann, claude, text):
    ann.add("Login")
    assert claude.comment("1", text).record.history[-1].note == text
    assert claude.news() == []


@pytest.mark.parametrize(
    "write",
    [
        lambda bot, text: bot.add(text, description=text, criteria=[text], tags=[text], files=[text]),
        lambda bot, text: bot.edit("1", fields={"access": text}, note=text),
        lambda bot, text: bot.done("1", note=text, tests=text),
        lambda bot, text: bot.release("1", next_steps=text),
        lambda bot, text: bot.ask(f"{'Long ' * 17}{text}", blocking=True),
        lambda bot, text: bot.ask_help(text),
        lambda bot, text: bot.remember(text),
        lambda bot, text: bot.handover(text),
        lambda bot, text: bot.broadcast(text),
        lambda bot, text: bot.ticket("bug", "Crash", description=text),
    ],
)
@pytest.mark.parametrize("secret", [TOKEN, URL])
def test_every_text_is_masked_and_a_retry_adds_nothing(ann, claude, path, write, secret):
    ann.add("Login")
    claude.claim("1")
    write(claude, secret)
    stored = path.read_text()
    assert "REDACTED" in stored
    assert RANDOM[:8] not in stored
    write(claude, secret)
    assert path.read_text() == stored
    assert not errors(ann)


def test_a_secret_in_the_name_of_a_field_is_refused(ann, claude):
    ann.add("Login")
    with refused("token-in-text"):
        claude.edit("1", fields={TOKEN: "works"})


def test_what_a_person_typed_into_the_file_stays(ann, claude, path):
    ann.add("Login", description="HERE", criteria=["THERE"])
    hand_edit(path, "HERE", private_key())
    hand_edit(path, "THERE", f"Reaches {URL}")
    description = claude.claim("1").record.description
    claude.edit("1", description=f"{description}\nAlso {TOKEN}")
    task = claude.done("1", check=["all"]).record
    assert task.description == f"{private_key()}\nAlso REDACTED"
    assert task.criteria == ((f"Reaches {URL}", True),)


def test_a_persons_command_is_stored_as_typed_with_a_warning(ann, monkeypatch):
    ann.add("Login")
    assert "stored as you typed it" in cli("comment", "1", "-n", URL).err
    assert ann.ledger().find("1").history[-1].note == URL
    monkeypatch.setenv("AI_AGENT", "1")
    assert "stored as REDACTED" in cli("comment", "1", "-n", TOKEN, "--as", "@ann").err
    assert ann.ledger().find("1").history[-1].note == "REDACTED"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tasks.json", json.dumps([{"title": f"Rotate {TOKEN}", "description": URL}])),
        ("todo.md", f"- [ ] Rotate {TOKEN}\n"),
        ("old.md", f"---\ncollab: 1\n---\n\n## Tasks\n\n### OLD-1 · Rotate {TOKEN}\n\n- status: todo\n\n{URL}\n"),
    ],
)
def test_an_import_is_masked_whoever_runs_it(ann, path, tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert [task.title for task in ann.import_(tmp_path / name).imported] == ["Rotate REDACTED"]
    assert ann.import_(tmp_path / name).imported == []
    assert RANDOM[:8].encode() not in path.read_bytes()


def test_a_plan_that_a_bot_makes_is_masked_and_can_be_made_again(gemini, path, tmp_path):
    (tmp_path / "plan.md").write_text(f"# App\n\n## Phase 1: Base\n\n- [ ] Rotate {TOKEN}\n  Use {URL}\n- [ ] Deploy\n")
    gemini.plan(tmp_path / "plan.md")
    stored = path.read_bytes()
    assert b"Rotate REDACTED" in stored
    assert RANDOM[:8].encode() not in stored
    gemini.plan(tmp_path / "plan.md")
    assert path.read_bytes() == stored


@pytest.mark.anyio
async def test_an_agent_is_told_over_mcp(ann, path):
    ann.add("Login")
    async with connect(path, "@claude") as agent:
        assert "stored as REDACTED" in await agent.comment(id="1", note=TOKEN)


@pytest.mark.parametrize("secret", [TOKEN, URL])
def test_the_record_of_refusals_is_masked(ann, claude, secret):
    with refused("not-found"):
        claude.claim(secret)
    (refusal,) = ann.refusals()
    assert RANDOM[:8].lower() not in f"{refusal.id} {refusal.message}".lower()
