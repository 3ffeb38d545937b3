// The stop before acting on a record that has changed since the person read it.

import { h } from "../lib/dom.js";
import { markRead, needsRereading, unreadParts } from "../lib/reading.js";
import { update } from "../lib/state.js";
import { button } from "./bits.js";

const list = new Intl.ListFormat("en");

export function rereadNotice(record) {
  if (!needsRereading(record)) return null;
  const confirm = () => {
    markRead(record);
    update();
  };
  return h(
    "div.notice.reread",
    { role: "alert", "data-tone": "attention" },
    h("p", `The ${list.format(unreadParts(record))} changed after you first saw this.`),
    button("I have read it again", confirm),
  );
}
