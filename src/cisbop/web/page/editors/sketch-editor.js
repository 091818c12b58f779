// A small canvas for patches of colour, painted with a pointer or the keys.

import { button, fill, h, hint, icon, keepingFocus } from "../dom.js";
import { ARROWS, pointIn, within } from "../pointing.js";
import { COLUMNS, drawSketch, ROWS, readSketch, writeSketch } from "../query/sketch.js";
import * as route from "../route.js";
import { otherColour, swatches } from "./swatches.js";

const BRUSH_RADIUS = 2.1;

/** The brush's colour, which is "" for the eraser, and its place in cells. */
const brush = { hex: "#8fb8e6", x: COLUMNS / 2, y: ROWS / 2 };

/** Paint the cells that the brush covers on its way to `x`, `y`. */
function paintTo(cells, x, y) {
  const steps = Math.ceil(Math.hypot(x - brush.x, y - brush.y)) || 1;
  for (let step = 0; step <= steps; step++) {
    const across = brush.x + ((x - brush.x) * step) / steps;
    const down = brush.y + ((y - brush.y) * step) / steps;
    for (const index of cells.keys()) {
      const [column, row] = [(index % COLUMNS) + 0.5, Math.floor(index / COLUMNS) + 0.5];
      if (Math.hypot(column - across, row - down) < BRUSH_RADIUS) cells[index] = brush.hex;
    }
  }
}

function canvasFor(cells) {
  const canvas = drawSketch(cells);
  const size = `${(200 * BRUSH_RADIUS) / COLUMNS}%`;
  const cursor = h("span.brush", { style: { width: size } });
  const moveTo = (x, y, isPainting) => {
    if (isPainting) paintTo(cells, x, y);
    Object.assign(brush, { x, y });
    Object.assign(cursor.style, { left: `${(100 * x) / COLUMNS}%`, top: `${(100 * y) / ROWS}%` });
    drawSketch(cells, 1, canvas);
  };
  const commit = () => {
    const sketch = writeSketch(cells);
    if (sketch !== (route.current().sketch ?? "")) route.follow({ sketch }, true);
  };
  const placeOf = (event) => {
    const [x, y] = pointIn(canvas, event);
    return [x * COLUMNS, y * ROWS];
  };
  const onkeydown = (event) => {
    const isDab = event.key === " " || event.key === "Enter";
    const [across, down] = ARROWS[event.key] ?? [0, 0];
    if (!(isDab || across || down)) return;
    event.preventDefault();
    moveTo(
      within(brush.x + across, 0, COLUMNS),
      within(brush.y + down, 0, ROWS),
      isDab || event.shiftKey,
    );
  };
  const events = {
    onpointerdown: (event) => {
      if (event.button) return;
      element.setPointerCapture(event.pointerId);
      moveTo(...placeOf(event), false);
      moveTo(...placeOf(event), true);
    },
    onpointermove: (event) => moveTo(...placeOf(event), element.hasPointerCapture(event.pointerId)),
    onlostpointercapture: commit,
    onkeydown,
    onkeyup: commit,
  };
  const label = "Sketch. The arrow keys move the brush, and Space or Shift paints.";
  const attributes = { tabindex: 0, role: "application", "aria-label": label, ...events };
  const element = h("div.canvas", attributes, canvas, cursor);
  moveTo(brush.x, brush.y, false);
  return element;
}

export function sketchEditor({ sketch }) {
  const tools = h("div.stack");
  const pick = (hex) => {
    brush.hex = hex;
    const eraser = button(".small", () => pick(""), icon("minus"), "Eraser");
    eraser.ariaPressed = !hex;
    const clear = button(".small", () => route.change({ sketch: null }), "Clear");
    const buttons = h("div.buttons", {}, otherColour(pick), eraser, clear);
    canvas.style.setProperty("--brush", hex || "transparent");
    keepingFocus(tools, () => fill(tools, swatches("Paint with", pick, hex), buttons));
  };
  const canvas = canvasFor(readSketch(sketch));
  pick(brush.hex);
  return [canvas, tools, hint("Paint a few rough patches. What you leave blank can be anything.")];
}
