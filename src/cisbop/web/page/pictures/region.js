// A picture on which a box is dragged, with a mouse, a finger or the keys.

import { h } from "../dom.js";
import { ARROWS, pointIn, within } from "../pointing.js";
import { fitted } from "./preview.js";

export const REGION_HELP =
  "Drag a box to search by a part of the picture. The arrow keys move it, and with Shift resize it.";

const LEAST = 0.04;
const STEP = 0.02;
const MIDDLE = [0.25, 0.25, 0.5, 0.5];

const rounded = (value) => Math.round(value * 1000) / 1000;

/** The nearest region that lies in the picture and is not too small to search by. */
function tidied([x, y, ...size]) {
  const [width, height] = size.map((side) => rounded(within(side, LEAST, 1)));
  return [rounded(within(x, 0, 1 - width)), rounded(within(y, 0, 1 - height)), width, height];
}

const between = ([x, y], [u, v]) => [
  Math.min(x, u),
  Math.min(y, v),
  Math.abs(x - u),
  Math.abs(y - v),
];
const moved = ([x, y, width, height], across, down) => [x + across, y + down, width, height];
const resized = ([x, y, width, height], across, down) => [x, y, width + across, height + down];

/** The region that a drag from `start` makes at each point: by a corner, the inside, or anew. */
function dragFrom(start, target, region) {
  if (target.matches(".box")) return ([x, y]) => moved(region, x - start[0], y - start[1]);
  const { x, y } = target.dataset;
  // A corner moves, and the one opposite stays.
  const fixed = x ? [region[0] + region[2] * (1 - x), region[1] + region[3] * (1 - y)] : start;
  return (point) => between(fixed, point);
}

/** `onChange(region)` hears of each finished change. There need be no `region` to begin with. */
export function regionEditor(picture, span, region, onChange) {
  const corner = (x, y) =>
    h("span.corner", {
      "data-x": x,
      "data-y": y,
      style: { left: `${100 * x}%`, top: `${100 * y}%` },
    });
  const box = h("span.box", {}, corner(0, 0), corner(1, 0), corner(0, 1), corner(1, 1));
  let [shown, drag] = [region, null];
  const show = (next) => {
    shown = next && tidied(next);
    box.hidden = !shown;
    const [left, top, width, height] = (shown ?? []).map((share) => `${100 * share}%`);
    Object.assign(box.style, { left, top, width, height });
  };
  const finish = () => {
    drag = null;
    if (String(shown) === String(region)) return;
    region = shown;
    onChange(region);
  };
  const events = {
    onpointerdown: (event) => {
      if (event.button) return;
      drag = { start: event, regionAt: dragFrom(pointIn(surface, event), event.target, shown) };
      surface.setPointerCapture(event.pointerId);
    },
    onpointermove: (event) => {
      // A click that slips by a pixel or two is no drag.
      const isDragged = drag && Math.hypot(event.x - drag.start.x, event.y - drag.start.y) > 4;
      if (isDragged) show(drag.regionAt(pointIn(surface, event)));
    },
    onlostpointercapture: finish,
    onkeydown: (event) => {
      if (!(event.key in ARROWS) || event.altKey) return;
      event.preventDefault();
      const step = ARROWS[event.key].map((direction) => direction * STEP);
      show(shown ? (event.shiftKey ? resized : moved)(shown, ...step) : MIDDLE);
    },
    onkeyup: finish,
  };
  const attributes = { tabindex: 0, role: "application", "aria-label": "Region", ...events };
  const surface = h("span.region", { "aria-description": REGION_HELP, ...attributes }, box);
  show(region);
  return fitted({ ...picture, region: undefined }, span, surface);
}
