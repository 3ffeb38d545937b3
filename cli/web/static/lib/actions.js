// Doing something to the ledger, and telling the person how it went.

import { go, opening } from "./address.js";
import { forget } from "./drafts.js";
import { noteOwnChanges, versionRead } from "./reading.js";
import { refresh, send } from "./server.js";
import { state, update } from "./state.js";
import { capital, sentence } from "./words.js";

const TOAST_MS = 5000;
const MOST_TOASTS = 3;
const underWay = new Set();

/**
 * Run an action, and resolve to its outcome or to `{ error }` once the page shows the result.
 * `done` runs on success, before that. With `quiet`, the caller shows a refusal itself.
 */
export async function act(verb, body, { done, quiet = false } = {}) {
  const call = JSON.stringify([verb, body]);
  if (underWay.has(call)) return {};
  underWay.add(call);
  showBusy();
  state.actingOn.push(body.id);
  const result = await send(verb, body);
  const again = (more) => act(verb, { ...body, ...more }, { done, quiet });
  if (!result.error) {
    noteOwnChanges(body.id, result.changed);
    done?.(result);
    state.toasts = state.toasts.filter((each) => !each.refusal);
    const action = verb === "approve" && { label: "Withdraw", run: () => act("withdraw", { id: body.id }) };
    toast({ text: result.message, more: result.notes.join(" "), action });
  } else if (result.error.code === "no-reason") {
    askWhy(capital(result.error.message), verb, body, done);
  } else if (result.error.code === "unread" && !quiet) {
    // Below its first line the refusal can quote a comment, which counts as read from now on.
    const [headline, ...quoted] = result.error.message.split("\n");
    toast({ refusal: true, text: sentence(headline), quote: quoted.join("\n"), more: "Nothing was done." });
    go(opening(body.id));
  } else if (!quiet) {
    const { message, hint, override } = result.error;
    const action = override && { label: "Override", run: () => again({ force: true }) };
    toast({
      refusal: true,
      text: sentence(message),
      more: override ? "You can override that, on the record." : sentence(hint),
      action,
    });
  }
  await refresh();
  update({ actingOn: state.actingOn.toSpliced(state.actingOn.indexOf(body.id), 1) });
  underWay.delete(call);
  showBusy();
  return result;
}

function showBusy() {
  document.body.classList.toggle("busy", underWay.size > 0);
}

/** A refusal stays until it is dismissed or replaced. */
function toast(item) {
  const others = state.toasts.filter((each) => !(each.refusal && item.refusal));
  update({ toasts: [...others, { ...item, id: performance.now() }].slice(-MOST_TOASTS) });
  const shown = state.toasts.at(-1);
  if (!item.refusal) setTimeout(() => dismiss(shown), TOAST_MS);
}

export function dismiss(item) {
  update({ toasts: state.toasts.filter((each) => each !== item) });
}

/** Ask for a note, and run the action with it. The note is kept until the action succeeds. */
function askWhy(title, verb, body, done) {
  const name = `reason ${body.id}`;
  function sent(result) {
    forget(name);
    done?.(result);
  }
  update({ dialog: { kind: "reason", title, name, submit: (note) => act(verb, { ...body, note }, { done: sent }) } });
}

export function move(record, to) {
  const body = { id: record.id, was: record.status, holder: record.holder ?? "", to, version: versionRead(record) };
  const takesItsTasksAlong = to === "cancelled" && record.progress;
  if (takesItsTasksAlong) askWhy(`Why cancel ${record.id}, with all its unfinished work?`, "move", body);
  else act("move", body);
}
