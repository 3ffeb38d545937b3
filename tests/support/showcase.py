"""A made-up project with something for every view. `python showcase.py FOLDER` writes it there."""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import collab

FINISHED = [
    (12, "@claude", "Set up the repository and CI", "infra"),
    (11, "@codex", "Model berths, boats and bookings", "db"),
    (11, "@claude", "Sign in with an email link", "auth"),
    (9, "@codex", "Import the harbour's berth plan", "db"),
    (8, "@claude", "Search berths by length and draught", "api"),
    (8, "@codex", "Seed data for development", "db"),
    (8, "@claude", "Draw the harbour map", "web"),
    (5, "@codex", "Refuse overlapping bookings", "api"),
    (4, "@claude", "Calendar of free nights", "web"),
    (4, "@codex", "Rate-limit the sign-in form", "auth"),
    (3, "@claude", "Price a stay by season", "api"),
    (2, "@codex", "Confirmation email", "email"),
    (2, "@claude", "Tide table on the berth page", "web"),
    (2, "@codex", "Back up the database nightly", "infra"),
    (1, "@claude", "Keyboard access to the map", "web"),
    (0.2, "@codex", "Hold a berth during checkout", "api"),
]


def showcase(folder):
    now = datetime.now(UTC)
    times = [now - timedelta(days=13)]
    path = collab.init(Path(folder) / "COLLAB.md", name="Harbour bookings").path
    owner = collab.Project(path, clock=lambda: times[-1])
    claude, codex, gemini = map(owner.acting_as, ("@claude", "@codex", "@gemini"))

    def ago(**span):
        times.append(now - timedelta(**span))

    def add(title, tags, by=gemini, **values):
        return by.add(title, tags=tags, allow_duplicate=True, **values).record.id

    owner.register("@claude", capabilities=["python", "css"])
    owner.register("@codex", capabilities=["python", "sql"])
    owner.register("@gemini", roles=["project_manager"])
    browse = owner.start("Skippers can find a free berth", criteria=["Search answers in under a second"]).record.id
    pay = owner.start("Take bookings and payments online", criteria=["A stay can be paid by card"]).record.id
    for number, (days, name, title, tag) in enumerate(FINISHED):
        ago(days=days, hours=1)
        id = add(title, tag, mission=browse if number < 10 else pay)
        ago(days=days)
        owner.acting_as(name).done(id)
    owner.done(browse, check="all")

    ago(hours=4)
    checkout = add(
        "Card payments at checkout",
        "payments, api",
        mission=pay,
        priority="high",
        description="Take the payment **before** the hold on the berth ends.\n\n"
        "- Use the provider's hosted form, so that no card number reaches us\n- Retry a webhook at most `5` times",
        criteria=["A declined card frees the berth", "A repeated webhook books once", "Receipts show VAT"],
    )
    boats = add("Let skippers save their boats", "web", mission=pay, criteria=["Add a boat", "Pick it at checkout"])
    refunds = add("Refund a cancelled stay", "payments", mission=pay, depends_on=[checkout])
    invoices = add("Invoices as PDF", "payments", mission=pay, depends_on=[checkout])
    office = add("Arrivals list for the harbour office", "web", mission=pay, depends_on=[boats])
    tests = add("End-to-end test of a booking", "qa", mission=pay, depends_on=[refunds, invoices, office])
    add("Open bookings to the public", "infra", mission=pay, depends_on=[tests], priority="high")
    add("Remind skippers the day before", "email", priority="low")
    waiting = add("Waiting list for full weekends", "api")
    sms = add("Send the gate code by SMS", "api")
    for title in ("Translate into Dutch and German", "Winter storage contracts", "Meter shore power"):
        add(title, "idea", status="backlog", priority="low")
    policy = add(
        "Show the cancellation terms", "web", review="required", criteria=["Shown before paying", "In the email"]
    )
    gemini.ticket("bug", "The calendar skips a day when the clocks change", severity="critical", tags="web")
    codex.ticket("tech_debt", "Prices are stored as floats", impact="Totals can be off by a cent.")
    owner.ticket("enhancement", "Show which berths have water")

    ago(minutes=95)
    owner.edit(sms, status="blocked", note="The gate's vendor has not sent the API key")
    ago(minutes=70)
    claude.claim(policy)
    ago(minutes=48)
    claude.done(policy, check="all", note="The terms come from one template, for the checkout page and the email.")
    ago(minutes=41)
    codex.claim(waiting)
    ago(minutes=34)
    question = "Should a freed berth go to the first in line, or to the boat that fits it best?"
    codex.ask(question, to="owner", blocking=True)
    ago(minutes=31)
    codex.claim(checkout)
    ago(minutes=22)
    claude.claim(boats)
    ago(minutes=12)
    why = "The test account cannot take real cards. The live one costs €25 a month."
    add("Open the live payment account", "payments", codex, needs_approval=["spend_money"], description=why)
    ago(minutes=4)
    codex.edit(checkout, check=[1])
    codex.comment(checkout, "Declined cards are handled. The webhook is next.")
    return path


if __name__ == "__main__":
    print(showcase(sys.argv[1]))
