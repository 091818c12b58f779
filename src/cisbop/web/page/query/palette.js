// A palette as `[{ hex, percent }]`, where a percent of null means "plenty" and 0 means "none".
// Each percent stays as it was set. Only what is sent is scaled down to fit into one picture,
// so moving one slider there and back leaves the others as they were.

export const MOST_COLOURS = 16;
const LEAST_PLENTY = 5;

/** Colours as photographs have them: seldom pure. In rows of light, middle and dark. */
export const COLOURS = Object.entries({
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

/** Any CSS colour as #rrggbb, by way of a canvas, which knows every name. Else undefined. */
function asHex(name) {
  const colour = /^[0-9a-f]+$/i.test(name) ? `#${name}` : name.replaceAll(" ", "");
  const canvas = document.createElement("canvas").getContext("2d");
  canvas.fillStyle = "transparent";
  canvas.fillStyle = colour;
  return /^#.{6}$/.exec(canvas.fillStyle)?.[0];
}

function readEntry(entry) {
  const [colour, share] = entry.split("=");
  const percent = share === undefined ? null : Number.parseFloat(share);
  return { hex: asHex(colour.trim()), percent };
}

const entriesOf = (text = "") => text.split(",").filter((entry) => entry.trim());
const isValid = ({ hex, percent }) => hex && percent >= 0 && percent <= 100;

/** The colours in text such as `teal=60,f70`, without any that is mistyped. */
export const readPalette = (text) => entriesOf(text).map(readEntry).filter(isValid);

export const writePalette = (colours) =>
  colours.map(({ hex, percent }) => hex.slice(1) + (percent === null ? "" : `=${percent}`)).join();

export const total = (colours) => colours.reduce((sum, { percent }) => sum + (percent ?? 0), 0);

/** Each colour's share of the picture. Those without one divide what the others leave. */
export function shares(colours) {
  const unstated = colours.filter(({ percent }) => percent === null).length;
  const plenty = Math.max((100 - total(colours)) / unstated, LEAST_PLENTY);
  const stated = colours.map(({ hex, percent }) => ({ hex, percent: percent ?? plenty }));
  const scale = Math.min(100 / total(stated), 1);
  return stated.map(({ hex, percent }) => ({ hex, percent: percent * scale }));
}

/** A palette's text for the server. A mistyped one goes as it is, to be refused with the cause. */
export function fittedPalette(text) {
  const colours = readPalette(text);
  // The server allows for the rounding of shares that make up a whole.
  const fits = total(colours) < 100 + colours.filter(({ percent }) => percent).length / 2;
  if (fits || colours.length < entriesOf(text).length) return text;
  return writePalette(
    shares(colours).map((each) => ({ ...each, percent: each.percent.toFixed(2) })),
  );
}
