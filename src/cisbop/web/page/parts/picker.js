// The colours to look for, each with its share of the picture.

import { button, fill, h, icon, iconButton, keepingFocus } from "../dom.js";
import { bands } from "../pictures/preview.js";
import * as route from "../route.js";

const MOST_COLOURS = 16;

/** Colours as photographs have them: seldom pure. In rows of light, middle and dark. */
const SHELF = Object.entries({
  pink: "#eeb0b8",
  peach: "#f0b98a",
  sand: "#e6d49a",
  "light green": "#a9c97d",
  aqua: "#8fd0cb",
  "sky blue": "#8fb8e6",
  lilac: "#b9a3d9",
  white: "#f4f4f2",
  red: "#c62f2a",
  orange: "#e57a22",
  yellow: "#e9c225",
  green: "#4f8f3a",
  teal: "#22898c",
  blue: "#2f62bd",
  purple: "#8546a3",
  grey: "#8a8a8a",
  wine: "#6e1b26",
  brown: "#6f4526",
  olive: "#6f6a2b",
  forest: "#23461f",
  "deep teal": "#14464f",
  navy: "#182853",
  plum: "#42224f",
  black: "#111111",
});

/** Any CSS colour as #rrggbb, by way of a canvas, which knows every name. */
function asHex(colour) {
  const canvas = document.createElement("canvas").getContext("2d");
  canvas.fillStyle = /^[0-9a-f]+$/i.test(colour) ? `#${colour}` : colour.replaceAll(" ", "");
  return canvas.fillStyle;
}

/** `teal=60,f70` as `[{ hex, percent }]`, where a percent of null means "plenty". */
export function readPalette(text = "") {
  const entries = text.split(",").filter((entry) => entry.trim());
  return entries.map((entry) => {
    const [colour, percent] = entry.split("=");
    return { hex: asHex(colour.trim()), percent: percent ? Number.parseFloat(percent) : null };
  });
}

const writePalette = (colours) =>
  colours.map(({ hex, percent }) => hex.slice(1) + (percent === null ? "" : `=${percent}`)).join();

const total = (colours) => colours.reduce((sum, { percent }) => sum + (percent ?? 0), 0);

/** Each colour's share, where those without one divide what the others leave. */
function shares(colours) {
  const unstated = colours.filter(({ percent }) => percent === null).length;
  const each = Math.max((100 - total(colours)) / unstated, 5);
  return colours.map(({ hex, percent }) => ({ hex, percent: percent ?? each }));
}

/** A palette as a bar, with what is left free hatched. */
export function paletteBar(colours) {
  const wanted = shares(colours);
  const free = h("span.free", { style: { flex: Math.max(100 - total(wanted), 0) } });
  return h("div.palette-bar", {}, bands(wanted), free);
}

/** Round buttons for the shelf's colours, from index `from` to `to`. */
export const shelf = (onPick, from = 0, to = SHELF.length) =>
  SHELF.slice(from, to).map(([name, hex]) => {
    const looks = { title: name, "aria-label": `Add ${name}`, style: { background: hex } };
    return h("button.dot", { type: "button", onclick: () => onPick(hex), ...looks });
  });

export const picker = h("section.picker", { "aria-label": "Colours" });
let isUnfolded = false;

export function drawPicker(state) {
  const colours = readPalette(state.palette);
  const commit = () => route.change({ palette: writePalette(colours) });
  const bar = h("div", {}, colours.length > 0 && paletteBar(colours));
  const onEdit = (isLast) => {
    fill(bar, paletteBar(colours));
    for (const row of rows) row.refresh();
    route.follow({ palette: writePalette(colours) }, isLast);
  };
  const rows = colours.map((colour) => colourRow(colour, colours, onEdit, commit));
  const add = (hex) => {
    if (colours.length >= MOST_COLOURS || colours.some((colour) => colour.hex === hex)) return;
    const colour = { hex, percent: total(colours) > 90 ? 20 : null };
    colours.push(colour);
    makeRoom(colour, colours);
    commit();
  };
  const unfold = () => {
    isUnfolded = true;
    drawPicker(state);
  };
  const clear = () => route.change({ palette: undefined });
  const isOpen = isUnfolded || state.view === "colours" || colours.length > 0;
  const own = h("input", { type: "color", onchange: ({ target }) => add(target.value) });
  keepingFocus(picker, () =>
    fill(
      picker,
      h(
        "header",
        {},
        h("h2", {}, "Colours"),
        !isOpen && button(".quiet.small", unfold, icon("plus"), "Add a colour"),
        isOpen && h("label.button.quiet.small.own-colour", {}, icon("plus"), "Other colour", own),
      ),
      isOpen && h("div.shelf", {}, shelf(add)),
      rows.length > 0 && [
        bar,
        h(
          "ul.colours",
          {},
          rows.map(({ element }) => element),
        ),
        h(
          "p.hint",
          {},
          "Slide a colour to 0 to keep it out. ",
          h("button.bare.link", { type: "button", onclick: clear }, "Clear all"),
        ),
      ],
    ),
  );
}

/** Shrink the other shares alike until all fit into 100. */
function makeRoom(colour, colours) {
  const others = colours.filter((other) => other !== colour && other.percent);
  const scale = (100 - (colour.percent ?? 0)) / total(others);
  if (scale >= 1) return;
  // None may reach 0, which would turn a wish for it into a ban.
  for (const other of others) other.percent = Math.max(Math.floor(other.percent * scale), 1);
  colour.percent = Math.min(colour.percent, 100 - total(others));
}

function colourRow(colour, colours, onEdit, commit) {
  const number = colours.indexOf(colour) + 1;
  const edit = (apply) => {
    const listener = ({ target, type }) => {
      apply(target.value);
      onEdit(type === "change");
    };
    return { oninput: listener, onchange: listener };
  };
  const well = h("input", {
    type: "color",
    value: colour.hex,
    "aria-label": `Colour ${number}`,
    ...edit((hex) => Object.assign(colour, { hex })),
  });
  const slider = h("input", {
    type: "range",
    "aria-label": `Share of colour ${number}`,
    ...edit((value) => makeRoom(Object.assign(colour, { percent: Number(value) }), colours)),
  });
  const amount = h("span.amount");
  const remove = iconButton("close", `Remove colour ${number}`, () => {
    colours.splice(number - 1, 1);
    commit();
  });
  const refresh = () => {
    slider.value = shares(colours)[number - 1].percent;
    slider.style.setProperty("--filled", `${slider.value}%`);
    const words = { null: "plenty", 0: "none" }[colour.percent] ?? `${colour.percent}%`;
    amount.textContent = slider.ariaValueText = words;
  };
  refresh();
  return { element: h("li", {}, well, slider, amount, remove), refresh };
}
