// The colours to look for, each with its share of the picture.

import { fill, h, hint, iconButton, slider } from "../dom.js";
import { notify } from "../notices.js";
import { paletteBar } from "../pictures/preview.js";
import { MOST_COLOURS, readPalette, shares, total, writePalette } from "../query/palette.js";
import * as route from "../route.js";
import { otherColour, swatches } from "./swatches.js";

export function colourEditor({ palette }) {
  const colours = readPalette(palette);
  const commit = (some) => route.change({ palette: writePalette(some) });
  const bar = h("div", {}, paletteBar(colours));
  const onEdit = (isLast) => {
    fill(bar, paletteBar(colours));
    for (const row of rows) row.refresh();
    route.follow({ palette: writePalette(colours) }, isLast);
  };
  const rows = colours.map((colour) => colourRow(colour, colours, onEdit, commit));
  const add = (hex) => {
    const refuse = (text) => notify("colours", "problem", text, 6);
    if (colours.some((colour) => colour.hex === hex)) refuse("That colour is there already");
    else if (colours.length >= MOST_COLOURS)
      refuse(`A search takes at most ${MOST_COLOURS} colours`);
    else commit([...colours, { hex, percent: total(colours) > 90 ? 20 : null }]);
  };
  const list = h(
    "ul.colours",
    {},
    rows.map(({ element }) => element),
  );
  return [
    swatches("Add", add),
    h("div.buttons", {}, otherColour(add)),
    rows.length
      ? [bar, list, hint("Slide each colour to its share of the picture, or to 0 to keep it out.")]
      : hint("Pick a colour, or click the strip under any picture."),
  ];
}

function colourRow(colour, colours, onEdit, commit) {
  const index = colours.indexOf(colour);
  const name = `colour ${index + 1}`;
  const edit = (fields, isLast) => {
    Object.assign(colour, fields);
    onEdit(isLast);
  };
  const well = h("input", {
    type: "color",
    value: colour.hex,
    "aria-label": `Colour ${index + 1}`,
    oninput: () => edit({ hex: well.value }, false),
    onchange: () => edit({ hex: well.value }, true),
  });
  const position = colour.percent ?? shares(colours)[index].percent;
  const share = slider(`Share of ${name}`, position, (percent, isLast) =>
    edit({ percent }, isLast),
  );
  const amount = h("span.amount");
  const remove = iconButton("close", `Remove ${name}`, () => commit(colours.toSpliced(index, 1)));
  const refresh = () => {
    const percent = `${Math.max(Math.round(shares(colours)[index].percent), 1)}%`;
    amount.textContent = share.ariaValueText =
      { null: "plenty", 0: "none" }[colour.percent] ?? percent;
  };
  refresh();
  return { element: h("li", {}, well, share, amount, remove), refresh };
}
