// Which version of each record the person has read. The page follows the file, so what is on the screen may be newer.
// An update never counts as reading. Each tab keeps its own versions, and they outlive a reload as drafts do.

import { draft, keep } from "./drafts.js";
import { state } from "./state.js";

const name = (id) => `version ${id}`;
const notesName = (id) => `notes ${id}`;

/** Until an action is over, the page and the version that was read can each be one step behind the other. */
const isActedOn = (record) => state.actingOn.includes(record.id);

const partsRead = (record) => ({ ...record.version, ...draft(name(record.id)) });

/** The version on which the person acts. Of a record that they never opened, that is the card before them. */
export const versionRead = (record) => ({ ...partsRead(record), ...draft(notesName(record.id)) });

/** The notes in a panel count as read if they were there when the person opened it. */
export function noteOpened(record) {
  keep(notesName(record.id), record.notes);
}

/** To be called where a record is drawn in full. A part counts as read in the version that appeared first. */
export function noteShown(record) {
  if (isActedOn(record)) return;
  const known = draft(name(record.id)) ?? {};
  if (Object.keys(record.version).some((part) => !(part in known))) keep(name(record.id), partsRead(record));
}

/** The names of the parts that have changed since the person read them. */
export function unreadParts(record) {
  const read = partsRead(record);
  return Object.keys(record.version).filter((part) => read[part] !== record.version[part]);
}

export const needsRereading = (record) => !isActedOn(record) && unreadParts(record).length > 0;

export function markRead(record) {
  keep(name(record.id), record.version);
}

/** What the person changed themselves needs no reading. A part that is null is gone. */
export function noteOwnChanges(id, parts) {
  const known = draft(name(id));
  if (!known) return;
  keep(name(id), Object.fromEntries(Object.entries({ ...known, ...parts }).filter(([, digest]) => digest !== null)));
}
