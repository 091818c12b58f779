// The panel in which one part of the search is edited. On a phone it is a sheet.

import { byId, fill, h, iconButton, keepingFocus } from "../dom.js";
import * as route from "../route.js";
import { colourEditor } from "./colour-editor.js";
import { exampleEditor } from "./example-editor.js";
import { filterEditor } from "./filter-editor.js";
import { sketchEditor } from "./sketch-editor.js";
import { weightEditor } from "./weight-editor.js";

/** Each panel's title, and the function from a query to its contents. */
const PANELS = new Map([
  ["pictures", ["Pictures", exampleEditor]],
  ["colours", ["Colours", colourEditor]],
  ["sketch", ["Sketch", sketchEditor]],
  ["filter", ["Filter", filterEditor]],
  ["weights", ["Weights", weightEditor]],
]);

const panel = byId("panel");
const openerOf = (name) => document.querySelector(`[data-panel="${name}"]`);
let shown = null;
let drawing = null;

/** With `ifAnother`, the panel that is open already is left as it is. */
export async function drawPanel(query, name, { ifAnother = false } = {}) {
  const [before, wanted] = [shown, query && PANELS.has(name) ? name : null];
  if (ifAnother && wanted === before) return;
  const own = Symbol();
  [shown, drawing] = [wanted, own];
  if (!wanted) return close(before);
  const [title, editor] = PANELS.get(wanted);
  panel.hidden = false;
  const contents = await editor(query);
  if (drawing !== own) return;
  const closer = iconButton("close", `Close ${title}`, () => route.showPanel(null));
  panel.ariaLabel = title;
  keepingFocus(panel, () => fill(panel, h("header", {}, h("h2", {}, title), closer), contents));
  if (wanted !== before) panel.scrollTop = 0;
  if (ifAnother) panel.focus({ preventScroll: true });
}

function close(name) {
  if (panel.contains(document.activeElement)) openerOf(name)?.focus({ preventScroll: true });
  panel.hidden = true;
  panel.replaceChildren();
}
