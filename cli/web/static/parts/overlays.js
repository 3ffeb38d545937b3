// What lies over the page: passing messages, and dialogs.

import { dismiss, move } from "../lib/actions.js";
import { h } from "../lib/dom.js";
import { draft, keep } from "../lib/drafts.js";
import { SHORTCUTS } from "../lib/keys.js";
import { state, update } from "../lib/state.js";
import { label } from "../lib/words.js";
import { button, dot, iconButton, message } from "./bits.js";

export function toasts() {
  const toast = (item) =>
    h(
      "div.toast",
      { key: item.id, role: item.refusal && "alert", "data-tone": item.refusal ? "blocked" : "ready" },
      dot(item.refusal ? "blocked" : "ready"),
      h(
        "div.text",
        h("p", message(item.text)),
        item.quote && h("p.verbatim.quote", item.quote),
        item.more && h("p.quiet", message(item.more)),
      ),
      item.action && button(item.action.label, item.action.run),
      iconButton("close", "Dismiss", () => dismiss(item)),
    );
  return h("div.toasts", { "aria-live": "polite" }, state.toasts.map(toast));
}

/** Closing it the browser's way gives the focus back to where it was. */
function close() {
  document.querySelector("dialog")?.close();
  update({ dialog: null });
}

const DIALOGS = {
  keys: () => [
    "Keyboard shortcuts",
    h(
      "dl.shortcuts",
      SHORTCUTS.map(([keys, what]) => [h("dt", h("kbd", keys)), h("dd", what)]),
    ),
  ],
  move: ({ record }) => [
    `Move ${record.id} to`,
    h(
      "div.choices",
      record.moves.map((to) => choice(record, to)),
    ),
  ],
  reason: ({ title, name, submit }) => [title, reasonForm(name, submit)],
};

function choice(record, to) {
  const chosen = () => {
    close();
    move(record, to);
  };
  return button([dot(to), label(to)], chosen, { autofocus: to === record.moves[0], onkeydown: stepThrough });
}

function stepThrough(event) {
  const { nextElementSibling, previousElementSibling } = event.target;
  ({ ArrowDown: nextElementSibling, ArrowUp: previousElementSibling })[event.key]?.focus();
}

function reasonForm(name, submit) {
  function onsubmit(event) {
    event.preventDefault();
    const note = event.target.elements.note.value;
    if (!note.trim()) return;
    close();
    submit(note);
  }
  return h(
    "form",
    { onsubmit },
    h("textarea", {
      name: "note",
      rows: 3,
      required: true,
      autofocus: true,
      "aria-label": "Reason",
      value: draft(name) ?? "",
      oninput: (event) => keep(name, event.target.value),
    }),
    h("div.buttons", h("button.button.primary", { type: "submit" }, "Save"), button("Cancel", close)),
  );
}

export function dialog() {
  const shown = state.dialog;
  if (!shown) return null;
  const [title, content] = DIALOGS[shown.kind](shown);
  return h(
    "dialog",
    { key: shown.kind, "aria-labelledby": "dialog-title", mounted: (node) => node.showModal(), oncancel: close },
    h("header", h("h2", { id: "dialog-title" }, title), iconButton("close", "Close", close)),
    content,
  );
}
