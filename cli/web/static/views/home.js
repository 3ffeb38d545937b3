// The first view: what needs the person, and at its side how the work stands.

import { act, move } from "../lib/actions.js";
import { linkTo, opening } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { draft, keep } from "../lib/drafts.js";
import { needsRereading, noteShown } from "../lib/reading.js";
import { sentence } from "../lib/words.js";
import {
  badge,
  button,
  empty,
  lease,
  markup,
  message,
  more,
  person,
  problem,
  recordLink,
  when,
} from "../parts/bits.js";
import { feedItem } from "../parts/feed.js";
import { unsentNote } from "../parts/record.js";
import { programOutput } from "../parts/output.js";
import { rereadNotice } from "../parts/reread.js";
import { approvalText, canSettle, failureNotice, noteName, settleForm } from "../parts/settle.js";
import { tally } from "../parts/tally.js";

const KINDS = {
  approval: ["Approval", "attention"],
  answer: ["Question", "in_progress"],
  review: ["Review", "review"],
  test: ["Test", "review"],
  plan: ["To plan", "ready"],
  check: ["To check", "ready"],
  build: ["For a person", "ready"],
  resume: ["Back with you", "in_progress"],
  read: ["Handover", "in_progress"],
  stuck: ["Stuck", "blocked"],
};

/** The needs for which the person has begun a note. One that is settled meanwhile keeps it, after a reload too. */
const BEGUN = "needs with a note";

/** What is listed, by draft name. Newcomers go last, so that no button moves under the pointer to make room. */
const listed = new Map(draft(BEGUN));

export function home({ summary, data }) {
  const present = new Map(data.needs.map((need) => [noteName(need.need, need.id), need]));
  for (const name of listed.keys()) if (!present.has(name) && !draft(name)) listed.delete(name);
  for (const [name, need] of present) listed.set(name, need);
  const begun = [...listed].filter(([name]) => draft(name)).map(([name, { id }]) => [name, { id }]);
  keep(BEGUN, begun);
  const items = [...listed].map(([name, need]) =>
    present.has(name) ? needCard(need) : h("li", { key: name }, unsentNote(name, need.id)),
  );
  return h(
    "div.home",
    h(
      "section.needs",
      { "aria-label": "What needs you" },
      !summary.person &&
        h(
          "div.notice",
          { "data-tone": "attention" },
          message(
            `This board acts as the bot ${summary.you}. To approve things, run \`collab board --web\` in a terminal of your own.`,
          ),
        ),
      items.length ? h("ul", items) : allClear(data),
      more("needs", summary.needs - data.needs.length),
    ),
    h(
      "div.rail",
      railPart("Tasks", "board", tally(data.counts)),
      railPart(
        "Under way",
        "team",
        data.working.length ? h("ul.working", data.working.map(working)) : h("p.quiet", "Nobody holds a task."),
      ),
      railPart(
        "Latest",
        "activity",
        data.events.length
          ? h(
              "ol.feed.brief",
              data.events.map((event) => feedItem(event, when(event.at))),
            )
          : h("p.quiet", "Nothing has happened yet."),
      ),
    ),
  );
}

function allClear({ counts }) {
  return counts.some((count) => count.total)
    ? empty(
        "check",
        "Nothing needs you",
        "Approvals, questions, reviews and stuck work appear here as they come, and the tab's title counts them.",
      )
    : empty(
        "flag",
        "Nothing here yet",
        h("a", linkTo({ new: "task" }), "Add a task"),
        message(', give the team a mission with `collab start "…"`, or bring your tasks along with `collab import`.'),
      );
}

function railPart(title, view, content) {
  return h("section", { key: view }, h("h2", h("a", linkTo({ view }), title)), content);
}

function working(record) {
  return h("li", { key: record.id }, person(record.holder), recordLink(record), lease(record));
}

function needCard(need) {
  const [name, tone] = need.raised?.action === "blocked" ? ["Blocked", "blocked"] : (KINDS[need.need] ?? KINDS.stuck);
  const { raised } = need;
  noteShown(need);
  return h(
    "li.need.sheet",
    { key: noteName(need.need, need.id), "data-id": need.id },
    h(
      "div.need-top",
      badge(tone, name),
      h("span.id", need.id),
      h("span.spacer"),
      raised && [person(raised.by), when(raised.at)],
    ),
    h("h2", h("a", { ...linkTo(opening(need.id)), dir: "auto" }, need.approval?.title ?? need.title)),
    failureNotice(need),
    explanation(need),
    programOutput(need),
    canSettle(need.need) && !need.fault
      ? settleForm(need.need, need, "home")
      : [rereadNotice(need), h("div.buttons", remedies(need))],
  );
}

function explanation(need) {
  const reason = h("p.quiet", message(sentence(`It ${need.reason}`)));
  if (need.fault) return problem(need.fault);
  if (need.approval) return approvalText(need);
  if (need.text)
    return [
      markup(need.text),
      need.about && h("p.quiet", need.reason.startsWith("blocks") ? "Holds up " : "About ", recordLink(need.about)),
    ];
  if (need.raised?.action === "blocked" && need.raised.note.length) return markup(need.raised.note);
  if (!need.criteria) return reason;
  const criterion = ({ text, done }) =>
    h("li", h("label", h("input", { type: "checkbox", checked: done, disabled: true }), h("span", text)));
  return [
    need.raised && markup(need.raised.note),
    need.criteria.length > 0 && h("ul.criteria", need.criteria.map(criterion)),
    reason,
  ];
}

function remedies(need) {
  const { id, untie, status } = need;
  const to = (text, target) => button(text, () => move(need, target), { disabled: needsRereading(need) });
  const open = h("a.button", linkTo(opening(id)), "Open");
  if (need.state === "broken") return open;
  if (untie) {
    const drop = () => act("untie", { id, dependencies: untie.join(", ") });
    return [button(`Go on without ${untie.join(", ")}`, drop), to("Cancel the task", "cancelled")];
  }
  if (status === "blocked") return [to("Unblock", "todo"), to("Cancel the task", "cancelled")];
  if (status === "review") return [to("Take it back", "todo"), open];
  if (status === "paused") return [to("Resume", "active"), open];
  if (need.need === "build") return [to("Take it", "in_progress"), to("Mark as done", "done")];
  if (need.need === "read") return to("Mark as read", "received");
  if (need.need === "resume") return [to("Mark as done", "done"), to("Release", "todo")];
  if (need.need === "check") return [to("Close the mission", "done"), open];
  return status === "claimed" || status === "in_progress" ? [to("Release", "todo"), open] : open;
}
