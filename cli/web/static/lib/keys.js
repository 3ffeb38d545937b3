// Keys that work anywhere on the page.

import { go, param } from "./address.js";
import { refresh } from "./server.js";
import { state, update } from "./state.js";

export const SHORTCUTS = [
  ["1 – 7", "Go to a view"],
  ["/", "Search"],
  ["N", "New task or ticket"],
  ["← ↑ ↓ →", "Go from card to card"],
  ["Enter", "Open the card"],
  ["M", "Move the card to another column"],
  ["Ctrl+Enter", "Send what you typed, unless it needs a verdict"],
  ["Esc", "Close the panel"],
  ["?", "Show these keys"],
];

export const isPlain = (event) => !(event.ctrlKey || event.metaKey || event.altKey);
export const isSending = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey);

/** `views` are the names of the views, in the order of their digits. */
export function listenForKeys(views, closePanel) {
  addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const typing = event.target.closest?.("input:not([type=checkbox]), textarea, select");
    if (isSending(event)) typing?.form?.querySelector("[type=submit]")?.click();
    if (state.dialog || !isPlain(event)) return;
    if (event.key === "Escape" && (param("open") || param("new"))) closePanel();
    const action = typing ? null : actionFor(event.key, views);
    if (action) {
      event.preventDefault();
      action();
    }
  });
}

function actionFor(key, views) {
  if (/^\d$/.test(key) && key - 1 in views) return () => go({ view: views[key - 1] });
  return { "/": search, n: () => go({ new: "task", open: "" }), "?": () => update({ dialog: { kind: "keys" } }) }[key];
}

async function search() {
  if (!document.getElementById("search")) {
    go({ view: "board" });
    await refresh();
  }
  document.getElementById("search")?.focus();
}
