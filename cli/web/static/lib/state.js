// What the page knows beyond its address, and the one way to have it drawn again.

export const state = {
  /** The server's last answer from a ledger that could be read. */
  page: null,
  /** Why the ledger cannot be read now. */
  damage: null,
  connected: true,
  /** The server's clock less the browser's, in milliseconds. */
  skew: 0,
  /** A question to the person, who must answer it before going on. */
  dialog: null,
  toasts: [],
  /** The ID of the record of each action that is under way. */
  actingOn: [],
  /** The card that is being dragged. */
  dragged: null,
};

let draw = null;

export function drawWith(drawing) {
  draw = drawing;
}

export function update(changes) {
  Object.assign(state, changes);
  draw?.();
}
