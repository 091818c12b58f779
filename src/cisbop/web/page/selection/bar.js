// The bar that counts the selection, and leads to it and to its download.

import { button, byId, fill, h, icon, keepingFocus } from "../dom.js";
import { grouped } from "../format.js";
import * as route from "../route.js";
import { offerDownload } from "./download.js";
import { onSelectionChange, selected, setSelection } from "./selection.js";

const UNDO_MS = 10_000;
const bar = byId("selection");
let hiding;

function clear() {
  const before = selected;
  setSelection([]);
  const undo = button(".quiet", () => setSelection(before), icon("undo"), "Undo");
  fill(bar, h("span", {}, "Selection cleared"), undo).hidden = false;
  undo.focus();
  hiding = setTimeout(draw, UNDO_MS);
}

function draw() {
  clearTimeout(hiding);
  bar.hidden = !selected.size;
  const review = { href: route.href({ order: "selected" }), title: "Show the selection" };
  keepingFocus(bar, () =>
    fill(
      bar,
      h("a.button.quiet", review, `${grouped(selected.size)} selected`),
      button(".primary", offerDownload, icon("download"), "Download"),
      button(".quiet", clear, "Clear"),
    ),
  );
}

export const showSelectionBar = () => onSelectionChange(draw);
