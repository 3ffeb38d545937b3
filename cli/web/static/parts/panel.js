// The panel at the side, which shows a record or the form for a new one.

import { go, param } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { noteOpened } from "../lib/reading.js";
import { label } from "../lib/words.js";
import { button, iconButton, problem } from "./bits.js";
import { editForm, isBeingEdited, newForm, startEditing } from "./editor.js";
import { recordBody, statusControl, unsentNotes } from "./record.js";

let opener = null;

export function closePanel() {
  go({ open: "", new: "" });
  (opener?.isConnected ? opener : document.getElementById(opener?.id || "main"))?.focus();
}

export function panel(page) {
  const content = param("new")
    ? page.forms && creating(page.forms)
    : param("open") && page.record && showing(page.record);
  if (!content) return null;
  const mounted = (node) => {
    takeFocus(node);
    content.opened?.();
  };
  return h(
    "aside.panel",
    { key: content.key, tabindex: -1, "aria-label": content.name, mounted },
    h("header", content.top, iconButton("close", "Close the panel", closePanel)),
    h("div.panel-body", content.body),
    h(
      "datalist",
      { id: "names" },
      page.summary.names.map((name) => h("option", { key: name }, name)),
    ),
  );
}

function takeFocus(node) {
  if (document.activeElement !== document.body) opener = document.activeElement;
  (node.querySelector("#field-title") ?? node).focus();
}

function creating(forms) {
  const kind = Object.hasOwn(forms, param("new")) ? param("new") : "task";
  const oninput = (event) => go({ new: event.target.value }, { replace: true });
  const options = Object.keys(forms).map((name) => h("option", { key: name, value: name }, label(name)));
  return {
    key: "new",
    name: "New task or ticket",
    top: [h("h2", "New"), h("select", { "aria-label": "Kind", value: kind, oninput }, options), h("span.spacer")],
    body: newForm(kind, forms, closePanel),
  };
}

function showing(record) {
  const id = record.id ?? param("open");
  const editing = isBeingEdited(id);
  if (record.error) {
    const body = [problem(record.error), editing && editForm(id, null), unsentNotes(id)];
    return { key: id, name: id, top: [h("span.id", id), h("span.spacer")], body };
  }
  return {
    key: id,
    name: `${id} ${record.title}`,
    opened: () => editing || noteOpened(record),
    top: [
      h("span.id", id),
      statusControl(record),
      h("span.spacer"),
      record.fields && !editing && button("Edit", () => startEditing(record), { id: "edit" }),
    ],
    body: editing ? editForm(id, record) : recordBody(record),
  };
}
