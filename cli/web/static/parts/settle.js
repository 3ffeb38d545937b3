// Giving an approval, a verdict, an answer or a comment: a note, and the buttons that send it.

import { act } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { draft, forget, keep } from "../lib/drafts.js";
import { isSending } from "../lib/keys.js";
import { needsRereading, versionRead } from "../lib/reading.js";
import { update } from "../lib/state.js";
import { label } from "../lib/words.js";
import { badge, button, markup } from "./bits.js";
import { rereadNotice } from "./reread.js";

/** A form that `decides` something waits until the person has read the record as it is now. */
const FORMS = {
  approval: () => ({
    hint: "Add a note, if you like",
    decides: true,
    buttons: [
      ["Approve", "approve"],
      ["Reject", "reject"],
    ],
  }),
  review: (record, word = "Approve") => ({
    hint: "A note; needed to send it back",
    decides: true,
    buttons: [
      [record.failed ? "Accept the failure" : word, "review", { passed: true }],
      ["Send back", "review", { passed: false }],
    ],
  }),
  test: (record) => FORMS.review(record, "It passes"),
  answer: () => ({ hint: "Your answer", decides: true, needed: true, buttons: [["Answer", "answer"]] }),
  withdrawal: () => ({ hint: "Why, if you like", buttons: [["Withdraw the approval", "withdraw"]] }),
  comment: () => ({ hint: "Add a comment", needed: true, buttons: [["Comment", "comment"]] }),
};

/** The name of the form in which the person pressed Ctrl+Enter, though it has two verdicts. */
let undecided = null;

export const canSettle = (kind) => Object.hasOwn(FORMS, kind);
export const noteName = (kind, id) => `${kind} ${id}`;

/** `place` tells the same form apart where the page shows it twice. */
export function settleForm(kind, record, place) {
  const { hint, decides, needed, buttons } = FORMS[kind](record);
  const name = noteName(kind, record.id);
  const note = draft(name) ?? "";
  const disabled = (decides && needsRereading(record)) || (needed && !note.trim());
  // With two verdicts the form has no submit button, so that no key can pick one.
  const hasChoice = buttons.length > 1;
  function send([, verb, more]) {
    undecided = null;
    // Only what was sent is forgotten: the person may have typed on.
    const done = () => draft(name) === note && forget(name);
    act(verb, { id: record.id, note, ...(decides && { version: versionRead(record) }), ...more }, { done });
  }
  function onsubmit(event) {
    event.preventDefault();
    if (!hasChoice) send(buttons[0]);
  }
  function onkeydown(event) {
    if (!hasChoice || !isSending(event)) return;
    undecided = name;
    update();
  }
  function oninput(event) {
    keep(name, event.target.value);
    update();
  }
  const control = (each, index) => {
    const props = { class: decides && index === 0 && !record.failed && "primary", disabled };
    return hasChoice
      ? button(each[0], () => send(each), props)
      : h("button.button", { type: "submit", ...props }, each[0]);
  };
  return h(
    "form.settle",
    { key: name, onsubmit },
    decides && rereadNotice(record),
    h("textarea", {
      id: `${place} ${name}`.replaceAll(" ", "-"),
      rows: 1,
      placeholder: hint,
      "aria-label": `${hint} (${record.id})`,
      value: note,
      oninput,
      onkeydown,
    }),
    h("div.buttons", buttons.map(control)),
    undecided === name && h("p.quiet", { role: "alert" }, `Not sent yet. Choose ${buttons[0][0]} or ${buttons[1][0]}.`),
  );
}

/** All that an approval covers, but for the title above it. */
export function approvalText({ approval }) {
  return [
    h(
      "p.sensitive",
      "Asks to ",
      approval.actions.map((action) => [badge("attention", label(action).toLowerCase()), " "]),
    ),
    markup(approval.text),
    approval.criteria.length > 0 &&
      h(
        "div.prose",
        h("p.quiet", "Acceptance criteria"),
        h(
          "ul",
          approval.criteria.map((text) => h("li.verbatim", { dir: "auto" }, text)),
        ),
      ),
    approval.scope.length > 0 && markup(approval.scope),
  ];
}

export function failureNotice({ failed }) {
  return (
    failed &&
    h(
      "div.notice.failure",
      { "data-tone": "failed" },
      h("strong", "The work failed. "),
      "Accepting that closes the task as failed. Send it back for another try.",
    )
  );
}
