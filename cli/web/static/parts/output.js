// The end of what a program printed when a run or a merge failed.

import { h } from "../lib/dom.js";

export function programOutput({ output = [] }) {
  return output.map(({ heading, text }) =>
    h("div.program-output", h("p.quiet", heading), text !== "" && h("div", { tabindex: 0 }, h("pre", text))),
  );
}
