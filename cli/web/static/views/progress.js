// How far the project is: finished work over time, and its missions and plans.

import { param } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { counted, number } from "../lib/words.js";
import { badge, empty, message, meter, more, recordLink } from "../parts/bits.js";
import { chart, RANGES } from "../parts/chart.js";
import { choose } from "../parts/filters.js";
import { tally } from "../parts/tally.js";

export function progress({ data }) {
  const [usual, ...others] = Object.entries(RANGES).map(([value, range]) => [value, range.name]);
  const range = RANGES[Object.hasOwn(RANGES, param("range")) ? param("range") : ""];
  return h(
    "div.reading",
    h(
      "section.sheet.padded",
      h("header", h("h2", "Finished work"), choose("range", "Period", usual[1], others)),
      chart(data.finished, range),
      tally(data.counts),
    ),
    data.total
      ? [h("h2.heading", "Missions and plans"), data.groups.map(group), more("groups", data.total - data.groups.length)]
      : empty(
          "flag",
          "No missions or plans",
          message(
            '`collab start "…"` gives the team an objective, and `collab plan` makes phases from a requirements document.',
          ),
        ),
  );
}

function group(record) {
  return h(
    "section.sheet.padded.group",
    { key: record.id },
    row("div.group-row", record),
    record.phases.length > 0 &&
      h(
        "ol.phases",
        record.phases.map((phase) => row("li.group-row", phase)),
      ),
  );
}

function row(selector, record) {
  const [finished, total] = record.progress;
  const done = total ? [`${number(finished)} of ${counted(total, record.kind === "plan" ? "phase" : "task")}`] : [];
  const text = [...done, ...record.shortfalls].join(", ") || "No tasks yet";
  return h(
    selector,
    { key: record.id },
    recordLink(record),
    badge(record.state),
    meter(finished, total, `${record.id} finished`),
    h("span.quiet", text),
  );
}
