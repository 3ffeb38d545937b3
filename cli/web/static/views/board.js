// The kanban. A card moves by drag and drop, or with M and a choice.

import { move } from "../lib/actions.js";
import { go, linkTo, opening, param } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { isPlain } from "../lib/keys.js";
import { state, update } from "../lib/state.js";
import { capital, day, dayNumber, label, now, number } from "../lib/words.js";
import {
  badge,
  button,
  dot,
  empty,
  hidden,
  iconButton,
  message,
  more,
  person,
  priority,
  problem,
  tags,
} from "../parts/bits.js";
import { choose, named, plain, searchBox } from "../parts/filters.js";
import { icon } from "../parts/icons.js";

const FILTERS = ["query", "who", "priority", "tag", "within"];
const SAID_BY_THE_COLUMN = ["backlog", "ready", "waiting", "in_progress", "review", "blocked", "done"];

export function board({ summary, data, options }) {
  const filtered = FILTERS.some(param);
  const clear = button("Clear", () => go({ view: "board" }));
  return [
    h(
      "div.toolbar",
      { role: "search" },
      searchBox("Search tasks"),
      choose("who", "Holder or assignee", "Anyone", plain([...new Set([...summary.names, ...options.assignees])])),
      choose(
        "priority",
        "Priority",
        "Any priority",
        options.priorities.map((name) => [name, label(name)]),
      ),
      choose("tag", "Tag", "Any tag", plain(options.tags)),
      choose("within", "Mission or phase", "Any mission or phase", named(options.groups)),
      filtered && clear,
    ),
    data.error ? problem(data.error) : columns(data.columns, filtered),
  ];
}

function columns(all, filtered) {
  if (all.some((each) => each.total)) return h("div.columns", { onkeydown: walk }, all.map(column));
  return filtered
    ? empty("search", "No task matches", "Try fewer words, or clear the filters.")
    : empty(
        "board",
        "No tasks yet",
        h("a", linkTo({ new: "task" }), "Add the first one"),
        message(", or bring yours along with `collab import`."),
      );
}

function column({ name, label: title, total, tasks, shortfalls }) {
  return h(
    "section.column",
    { key: name, class: !total && "vacant", "data-column": name, "aria-label": title, ...dropTarget(name) },
    h("h2", dot(name), title, " ", h("span.quiet", shortfalls.length ? `${number(total)} (${shortfalls.join(", ")})` : number(total))),
    h(
      "div.cards",
      h(
        "ul",
        tasks.map((task) => card(task, name)),
      ),
      more(name, total - tasks.length),
    ),
  );
}

function card(task, from) {
  const chooseMove = () => update({ dialog: { kind: "move", record: task } });
  const onkeydown = (event) => {
    if (event.key.toLowerCase() !== "m" || !isPlain(event)) return;
    event.preventDefault();
    chooseMove();
  };
  const who = task.holder ?? (!task.finished && task.assignee);
  const [ticked, criteria] = task.ticked;
  const marks = [
    !SAID_BY_THE_COLUMN.includes(task.state) && badge(task.state),
    task.failed && badge("failed"),
    tags(task.tags),
    criteria > 0 && h("span.mark", icon("ticks"), `${ticked}/${criteria}`, hidden(" criteria met")),
    task.due && !task.finished && due(task.due),
    who &&
      h(
        "span.who",
        { class: !task.holder && "assigned" },
        hidden(task.holder ? "held by " : "assigned to "),
        person(who),
      ),
  ]
    .flat()
    .filter(Boolean);
  return h(
    "li.card",
    {
      key: task.id,
      class: [task.state, param("open") === task.id && "shown"].filter(Boolean).join(" "),
      "data-id": task.id,
      onkeydown,
      ...dragSource(task, from),
    },
    h(
      "div.card-top",
      h("span.id", task.id),
      !task.finished && priority(task.priority),
      iconButton("move", `Move ${task.id}`, chooseMove),
    ),
    h(
      "a.card-title",
      { ...linkTo(opening(task.id)), id: `card-${task.id}`, draggable: "false", dir: "auto" },
      message(task.title || "(no title)"),
    ),
    task.why && h("p.why", icon("clock"), h("span", capital(task.why))),
    marks.length > 0 && h("div.card-marks", marks),
  );
}

function due(date) {
  const noon = `${date}T12:00`;
  const late = dayNumber(noon) < dayNumber(now());
  return h(
    "span.mark",
    { "data-tone": late && "blocked" },
    `${late ? "Was due" : "Due"} ${day(noon, { year: false })}`,
  );
}

function dragSource(task, from) {
  return {
    draggable: "true",
    ondragstart(event) {
      event.dataTransfer.setData("text/plain", task.id);
      event.dataTransfer.effectAllowed = "move";
      state.dragged = { task, from };
      event.currentTarget.classList.add("lifted");
    },
    ondragend: endDrag,
  };
}

function endDrag() {
  for (const node of document.querySelectorAll(".lifted, .target")) node.classList.remove("lifted", "target");
  update({ dragged: null });
}

function dropTarget(name) {
  const hover = (event) => {
    if (!state.dragged || state.dragged.from === name) return;
    event.preventDefault();
    event.currentTarget.classList.add("target");
  };
  return {
    ondragenter: hover,
    ondragover: hover,
    ondragleave: (event) =>
      event.currentTarget.contains(event.relatedTarget) || event.currentTarget.classList.remove("target"),
    ondrop(event) {
      event.preventDefault();
      const { task } = state.dragged;
      endDrag();
      move(task, name);
    },
  };
}

/** The arrow keys go from card to card, past empty columns. */
function walk(event) {
  const [across, down] =
    { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key] ?? [];
  if (across === undefined || !isPlain(event) || !event.target.matches(".card-title")) return;
  event.preventDefault();
  const grid = [...event.currentTarget.children]
    .map((each) => [...each.querySelectorAll(".card-title")])
    .filter((cards) => cards.length);
  const x = grid.findIndex((cards) => cards.includes(event.target));
  const cards = grid[x + across];
  cards?.[Math.min(cards.length - 1, grid[x].indexOf(event.target) + down)]?.focus();
}
