// The forms for a new record and for editing one. Only the fields that the person changed are sent.

import { act } from "../lib/actions.js";
import { go, opening } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { draft, forget, keep } from "../lib/drafts.js";
import { update } from "../lib/state.js";
import { capital, label } from "../lib/words.js";
import { button, problem } from "./bits.js";
import { criteriaEditor, rowsOf } from "./criteria-editor.js";

const NEW = "new";
const editName = (id) => `edit ${id}`;
const byName = (fields) => Object.fromEntries(fields.map((field) => [field.name, field]));

/** The last refusal of each form. */
const refusals = new Map();

export const isBeingEdited = (id) => Boolean(draft(editName(id)));

export function startEditing(record) {
  keep(editName(record.id), { fields: record.fields, typed: {}, was: {} });
  update();
  document.getElementById("field-title").focus();
}

function discard(name) {
  forget(name);
  refusals.delete(name);
}

/**
 * `record` is the record as it is now, and null if it is gone. Fields that the person has not touched follow it.
 * For each of the others, `was` has the value and version that the form showed when they began to type there.
 */
export function editForm(id, record) {
  const name = editName(id);
  const { fields, typed, was } = draft(name);
  const shown = record?.fields ?? fields;
  const present = byName(shown);
  const outdated = Object.keys(was).some((field) => was[field].value !== (present[field]?.value ?? ""));
  const basesOf = (changed, known) =>
    Object.fromEntries(Object.keys(changed).map((field) => [field, known[field] ?? present[field] ?? { value: "" }]));
  const cancel = () => {
    discard(name);
    update();
    document.getElementById("edit")?.focus();
  };
  async function save(over) {
    if (!Object.keys(typed).length) return cancel();
    const { criteria = [], ...values } = typed;
    const version = Object.assign({}, ...Object.values(over).map((field) => field.version));
    const { error } = await act("edit", { id, version, values, criteria }, { quiet: true, done: () => discard(name) });
    if (error && error.code !== "unread") refusals.set(name, error);
    update();
    document.querySelector(".editor .notice")?.scrollIntoView({ block: "nearest" });
  }
  return form(name, shown, typed, () => outdated || save(was), {
    onInput: (changed) => keep(name, { fields, typed: changed, was: basesOf(changed, was) }),
    footer: [
      outdated && clash(id, shown, { ...byName(fields), ...was }, typed),
      outdated
        ? h(
            "div.buttons",
            button("Save my changes anyway", () => save(basesOf(typed, {}))),
            button("Discard mine", cancel),
          )
        : h("div.buttons", h("button.button.primary", { type: "submit" }, "Save"), button("Cancel", cancel)),
    ],
  });
}

function clash(id, fields, base, mine) {
  const theirs = fields.filter((field) => field.value !== (base[field.name]?.value ?? ""));
  const row = (field) => [
    h("dt", capital(field.label), Object.hasOwn(mine, field.name) && h("strong", " (you changed it too)")),
    h("dd.verbatim", field.value || "(empty)"),
  ];
  return h(
    "div.notice.clash",
    { role: "alert", "data-tone": "attention" },
    h("p", h("strong", `${id} has changed since you began. `), "Nothing of yours is saved yet."),
    h("p", "It now has:"),
    h("dl", theirs.map(row)),
  );
}

export function newForm(kind, forms, cancel) {
  const fields = forms[kind];
  const typed = draft(NEW) ?? {};
  async function save() {
    const values = Object.fromEntries(fields.filter(({ name }) => typed[name]).map(({ name }) => [name, typed[name]]));
    const done = ({ id }) => {
      discard(NEW);
      go(opening(id), { replace: true });
    };
    const { error } = await act("add", { kind, values }, { quiet: true, done });
    if (error) refusals.set(NEW, error);
    update();
  }
  const discardAll = () => {
    discard(NEW);
    cancel();
  };
  return form(NEW, fields, typed, save, {
    onInput: (changed) => keep(NEW, changed),
    footer: h(
      "div.buttons",
      h("button.button.primary", { type: "submit" }, kind === "task" ? "Add task" : "Add ticket"),
      button("Cancel", discardAll),
    ),
  });
}

function form(name, fields, typed, save, { onInput, footer }) {
  function input(field) {
    const untouched = field.criteria ? rowsOf(field.criteria) : field.value;
    const value = typed[field.name] ?? untouched;
    function change(next) {
      const changed = { ...typed, [field.name]: next };
      if (JSON.stringify(next) === JSON.stringify(untouched)) delete changed[field.name];
      onInput(changed);
      update();
    }
    return field.criteria ? criteriaEditor(field.criteria, value, change) : control(field, value, change);
  }
  const controls = (...places) => fields.filter((field) => places.includes(field.place)).map(input);
  const onsubmit = (event) => {
    event.preventDefault();
    refusals.delete(name);
    save();
  };
  const rare = controls("more");
  return h(
    "form.editor",
    { key: name, onsubmit },
    controls("title", "text"),
    h("div.fields", controls("field")),
    rare.length > 0 && h("details", h("summary", "More fields"), h("div.fields", rare)),
    h("footer", refusals.has(name) && problem(refusals.get(name)), footer),
  );
}

function control({ name, label: text, place, choices, example }, value, change) {
  const props = {
    id: `field-${name.replace(/\s/g, "-")}`,
    value,
    placeholder: example,
    oninput: (event) => change(event.target.value),
  };
  const input = choices
    ? h(
        "select",
        props,
        choices.map((choice) => h("option", { key: choice, value: choice }, label(choice || "none"))),
      )
    : place === "text" || value.includes("\n")
      ? h("textarea", { ...props, dir: "auto", rows: 3 })
      : h("input", {
          ...props,
          dir: "auto",
          required: place === "title",
          autocomplete: "off",
          list: name === "assigned_to" && "names",
        });
  return h("div.control", { key: name }, h("label", { for: props.id }, capital(text)), input);
}
