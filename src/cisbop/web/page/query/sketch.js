// A sketch as a grid of cells, row by row, each a hex colour or "" where it is unpainted.
// In a URL it is runs of cells between dots: `8fb8e6x54.x90.4f8f3ax72`.

export const COLUMNS = 18;
export const ROWS = 12;

export function readSketch(text = "") {
  const cells = Array(COLUMNS * ROWS).fill("");
  let start = 0;
  for (const [, hex, length] of text.matchAll(/([0-9a-f]{6})?x(\d+)/g)) {
    cells.fill(hex ? `#${hex}` : "", start, start + Number(length));
    start += Number(length);
  }
  return cells;
}

/** Empty if nothing is painted. */
export function writeSketch(cells) {
  const starts = [...cells.keys()].filter((index) => cells[index] !== cells[index - 1]);
  const run = (start, index) =>
    `${cells[start].slice(1)}x${(starts[index + 1] ?? cells.length) - start}`;
  return cells.some(Boolean) ? starts.map(run).join(".") : "";
}

/** Draw cells on a canvas, at `scale` pixels a cell. What is unpainted stays transparent. */
export function drawSketch(cells, scale = 1, canvas = document.createElement("canvas")) {
  Object.assign(canvas, { className: "sketch", width: COLUMNS * scale, height: ROWS * scale });
  const context = canvas.getContext("2d");
  for (const [index, hex] of cells.entries()) {
    context.fillStyle = hex || "transparent";
    context.fillRect((index % COLUMNS) * scale, Math.floor(index / COLUMNS) * scale, scale, scale);
  }
  return canvas;
}

/** A sketch as a PNG file, large enough that the server does not blur it by enlarging. */
export const sketchFile = (text) =>
  new Promise((resolve) => drawSketch(readSketch(text), 20).toBlob(resolve));
