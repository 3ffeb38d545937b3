// A record in full.

import { act } from "../lib/actions.js";
import { linkTo } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { draft, forget } from "../lib/drafts.js";
import { needsRereading, noteShown, versionRead } from "../lib/reading.js";
import { update } from "../lib/state.js";
import { capital, counted, label, number } from "../lib/words.js";
import { avatar, badge, button, lease, markup, message, meter, problem, recordRow, when } from "./bits.js";
import { icon } from "./icons.js";
import { programOutput } from "./output.js";
import { rereadNotice } from "./reread.js";
import { approvalText, failureNotice, noteName, settleForm } from "./settle.js";

const SETTLING = { approval: "Approval", review: "Review", test: "Test", answer: "Answer" };
const HAS_GRAPH = ["task", "mission", "plan", "phase"];

export function statusControl(record) {
  const state = record.state !== record.status && badge(record.state);
  if (!record.fields || !record.moves.length) return badge(record.state);
  const onclick = () => update({ dialog: { kind: "move", record } });
  return [
    button([label(record.status), icon("down")], onclick, {
      id: "status",
      title: "Change the status",
      "data-tone": record.status,
    }),
    state,
  ];
}

export function recordBody(record) {
  const { id, settle } = record;
  const withdrawable = record.approval?.by && record.fields && !record.finished;
  noteShown(record);
  return [
    h("h2.record-title", { dir: "auto" }, message(record.title)),
    !settle && record.fields && rereadNotice(record),
    failureNotice(record),
    record.fault && problem(record.fault),
    record.archived && h("p.quiet", "This record is in the archive, and cannot be changed."),
    record.progress && progress(record),
    record.facts.length > 0 &&
      h(
        "dl.facts",
        record.facts.map(([name, text]) => [h("dt", capital(name)), h("dd", { dir: "auto" }, text)]),
      ),
    lease(record),
    record.texts.map(([name, tree]) => (name ? section(name, markup(tree)) : settle !== "approval" && markup(tree))),
    record.criteria.length > 0 && settle !== "approval" && section("Acceptance", criteria(record)),
    record.output.length > 0 && section("What failed", programOutput(record)),
    settle &&
      h(
        "section.to-settle",
        h("h3", SETTLING[settle]),
        settle === "approval" && approvalText(record),
        settleForm(settle, record, "panel"),
      ),
    withdrawable &&
      section("Approval", h("p", `Approved by ${record.approval.by}.`), settleForm("withdrawal", record, "panel")),
    unsentNotes(id, [settle, withdrawable && "withdrawal", record.fields && "comment"]),
    record.links.map((group) => section(group.label, links(group))),
    shortcuts(record),
    section("History", history(record), record.fields && settleForm("comment", record, "panel")),
  ];
}

const section = (title, ...content) => h("section", { key: title }, h("h3", title), content);

function progress({ progress: [finished, total], shortfalls, kind }) {
  const done = `${number(finished)} of ${counted(total, kind === "plan" ? "phase" : "task")} finished`;
  const text = [done, ...shortfalls].join(", ");
  return h("div.lease", meter(finished, total, text), h("span", text));
}

function criteria(record) {
  const disabled = !record.fields || needsRereading(record);
  const item = ({ text, done }, place) => {
    const onchange = () => act("tick", { id: record.id, version: versionRead(record), number: place + 1, done: !done });
    return h(
      "li",
      h(
        "label",
        h("input", { type: "checkbox", checked: done, disabled, onchange }),
        h("span", { dir: "auto" }, message(text)),
      ),
    );
  };
  return h("ul.criteria", record.criteria.map(item));
}

function links({ records, total }) {
  return h(
    "ul",
    records.map(recordRow),
    total > records.length && h("li.quiet", `and ${number(total - records.length)} more`),
  );
}

function shortcuts(record) {
  const { id, kind } = record;
  const items = [
    kind === "ticket" &&
      record.status === "open" &&
      record.fields &&
      button("Make it a task", () => act("promote", { id, version: versionRead(record) }), {
        disabled: needsRereading(record),
      }),
    record.progress &&
      kind !== "plan" &&
      h("a.button", linkTo({ view: "board", within: id }), icon("board"), "Show on the board"),
    HAS_GRAPH.includes(kind) &&
      record.links.length > 0 &&
      h("a.button", linkTo({ view: "graph", around: id }), icon("graph"), "Show in the graph"),
  ].filter(Boolean);
  return items.length > 0 && h("div.buttons", items);
}

function history({ history: entries, earlier }) {
  const item = ({ at, by, action, detail, note }) =>
    h("li", avatar(by), h("div", h("p", h("strong", by), ` ${action} ${detail} `, when(at)), markup(note)));
  return h(
    "ol.history",
    earlier > 0 && h("li.quiet", `${counted(earlier, "earlier line")} not shown`),
    entries.map(item),
  );
}

/** What the person typed into forms that are no longer there, because somebody else was quicker. */
export function unsentNotes(id, stillThere = []) {
  const names = [...Object.keys(SETTLING), "withdrawal", "comment"]
    .filter((kind) => !stillThere.includes(kind))
    .map((kind) => noteName(kind, id));
  return names.filter(draft).map((name) => unsentNote(name, id));
}

export function unsentNote(name, id) {
  const discard = () => {
    forget(name);
    update();
  };
  return h(
    "div.notice.unsent",
    { key: name, "data-tone": "attention" },
    h("p", h("strong", `${id} was settled or removed while you were typing. `), "This was not sent:"),
    h("p.verbatim", draft(name)),
    button("Discard", discard),
  );
}
