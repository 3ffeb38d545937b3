// A line of the activity feed.

import { h } from "../lib/dom.js";
import { avatar, recordLink } from "./bits.js";
import { programOutput } from "./output.js";

/** The history's words that do not read as a verb before a record. */
const VERBS = {
  commented: "commented on",
  asked: "asked about",
  waiting: "set aside",
  declined: "sent back",
  reviewing: "is reviewing",
  testing: "is testing",
  answering: "is answering",
  planning: "is planning",
  checking: "is checking",
};

export function feedItem(event, time) {
  return h(
    "li.event",
    event.by ? avatar(event.by) : h("span.avatar.unsigned", { "aria-hidden": "true" }, "✎"),
    h(
      "div",
      h(
        "p.what",
        h("strong", event.by ?? "By hand:"),
        ` ${Object.hasOwn(VERBS, event.action) ? VERBS[event.action] : event.action} `,
        event.id && recordLink(event),
        event.detail && (event.id ? h("span.quiet", ` · ${event.detail}`) : event.detail),
      ),
      event.note && h("p.note", { dir: "auto" }, event.note),
      programOutput(event),
    ),
    time,
  );
}
