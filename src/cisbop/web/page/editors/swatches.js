// The colours on offer wherever one is picked.

import { h, icon } from "../dom.js";
import { COLOURS } from "../query/palette.js";

/** Round buttons named "`verb` red" and so on. If one is `chosen`, each says whether it is. */
export function swatches(verb, onPick, chosen) {
  const dot = ([name, hex]) =>
    h("button.dot", {
      type: "button",
      title: name,
      "aria-label": `${verb} ${name}`,
      "aria-pressed": chosen === undefined ? null : hex === chosen,
      style: { background: hex },
      onclick: () => onPick(hex),
    });
  return h("div.shelf", {}, COLOURS.map(dot));
}

/** A button that opens the browser's own colour picker. */
export function otherColour(onPick) {
  const well = h("input", { type: "color", onchange: ({ target }) => onPick(target.value) });
  return h("label.button.small.other-colour", {}, icon("plus"), "Other colour", well);
}
