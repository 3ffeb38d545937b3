// Editing a record's criteria, one to a row. A row remembers which criterion it is, so rewording it keeps its tick.

import { h } from "../lib/dom.js";
import { button, iconButton } from "./bits.js";

/** A row has its `text`, the text that it `was`, and `done` only if the person has set its tick. */
export const rowsOf = (criteria) => criteria.map(({ text }) => ({ text, was: text }));

/** `criteria` are the record's as they are now, so that a tick shows as soon as somebody sets it. */
export function criteriaEditor(criteria, rows, change) {
  const isTicked = (row) => row.done ?? criteria.some((each) => each.text === row.was && each.done);
  function add() {
    change([...rows, { text: "" }]);
    document.getElementById(`criterion-${rows.length + 1}`).focus();
  }
  function item(row, place) {
    const name = `Criterion ${place + 1}`;
    const set = (values) => change(rows.with(place, { ...row, ...values }));
    return h(
      "li",
      h("input", {
        type: "checkbox",
        "aria-label": `${name} is met`,
        checked: isTicked(row),
        onchange: (event) => set({ done: event.target.checked }),
      }),
      h("input", {
        id: `criterion-${place + 1}`,
        dir: "auto",
        autocomplete: "off",
        "aria-label": name,
        value: row.text.replaceAll("\n", " "),
        oninput: (event) => set({ text: event.target.value }),
      }),
      iconButton("close", `Remove criterion ${place + 1}`, () => change(rows.toSpliced(place, 1))),
    );
  }
  return h(
    "div.control.criteria-editor",
    { key: "criteria", role: "group", "aria-labelledby": "criteria-label" },
    h("span.label", { id: "criteria-label" }, "Acceptance criteria"),
    rows.length > 0 && h("ul", rows.map(item)),
    button("Add a criterion", add),
  );
}
