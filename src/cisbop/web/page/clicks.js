// The second click of a double click, and a key that is held down, were aimed at the screen as it
// was. Once the first has changed that screen they are dropped, or they would act on things unseen.
// A control that is meant to be pressed again and again has a name in `data-repeats`.

const DOUBLE_TAP_MS = 350;
const DOUBLE_TAP_PX = 24;
let first = null;

function controlOf({ target }) {
  const control = target.closest?.("a, button, input, select, label") ?? target;
  return control.dataset?.repeats ?? control;
}

/** Not every browser counts taps as it counts clicks. */
const isSecondTap = ({ pointerType, timeStamp, x, y }) =>
  pointerType === "touch" &&
  timeStamp - first.timeStamp < DOUBLE_TAP_MS &&
  Math.hypot(x - first.x, y - first.y) < DOUBLE_TAP_PX;

function isStale(event) {
  const control = controlOf(event);
  return control !== first.control || (typeof control !== "string" && location.href !== first.url);
}

function drop(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function onMouse(event) {
  const { type, detail, timeStamp, x, y } = event;
  if (first && (detail > 1 || isSecondTap(event))) {
    if (isStale(event) && !event.target.matches("label > input")) drop(event);
  } else if (type === "click" && event.isTrusted) {
    first = { control: controlOf(event), url: location.href, timeStamp, x, y };
  }
}

export function dropStaleClicks() {
  for (const type of ["mousedown", "click", "dblclick"]) addEventListener(type, onMouse, true);
  const isHeld = ({ repeat, key, target }) =>
    repeat && (key === "Enter" || key.length === 1) && target.matches("a, button");
  addEventListener("keydown", (event) => isHeld(event) && drop(event), true);
}
