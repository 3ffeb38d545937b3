// The stop before acting on a record that has changed since the person read it.

import { h } from "../lib/dom.js";
import { markRead, needsRereading, unreadParts } from "../lib/reading.js";
import { update } from "../lib/state.js";
import { button } from "./bits.js";

const list = new Intl.ListFormat("en");

function wordFor(part) {
  if (part.startsWith("field.")) return "fields";
  return part === "needs_approval" ? "sensitive actions" : part.replaceAll("_", " ");
}

export function rereadNotice(record) {
  if (!needsRereading(record)) return null;
  const confirm = () => {
    markRead(record);
    update();
  };
  return h(
    "div.notice.reread",
    { role: "alert", "data-tone": "attention" },
    h("p", `The ${list.format(new Set(unreadParts(record).map(wordFor)))} changed after you first saw this.`),
    button("I have read it again", confirm),
  );
}
