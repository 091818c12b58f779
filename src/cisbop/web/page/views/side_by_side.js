// Two pictures of a group side by side at full size, lined up. They scroll together.

import { fill, h, iconButton, segments } from "../dom.js";
import { dimensions, fileSize, nameOf, splitLocation } from "../format.js";
import * as route from "../route.js";

const ZOOMS = [
  { value: "fit", label: "Fit" },
  { value: "1", label: "100%" },
  { value: "2", label: "200%" },
];

const AS_IT_IS = { turn: 0, region: [0, 0, 1, 1] };

/** Open a group's first picture beside the one at `index`. `control(picture)` goes above each. */
export function compare({ pictures, notes, alignments = [] }, index, control) {
  const places = pictures.map((_, at) => alignments[at] ?? AS_IT_IS);
  const stage = stageOf(pictures, places);
  const files = pictures.map((picture, at) => ({ picture, note: notes[at], ...places[at] }));
  const sides = [0, index || 1].map((at, side) => pane(files, at, side, stage, control));
  const windows = sides.map((side) => side.querySelector(".window"));
  const panes = h("div.panes", {}, sides);
  const setZoom = (zoom) => {
    panes.classList.toggle("is-fitted", zoom === "fit");
    panes.style.setProperty("--zoom", (Number(zoom) || 1) / devicePixelRatio);
    for (const each of windows) scrollToShare(each, [0.5, 0.5]);
  };
  const header = h(
    "header",
    {},
    h("h2", {}, "Compare"),
    segments("zoom", "Size", ZOOMS, "1", setZoom),
    iconButton("close", "Close", () => dialog.close()),
  );
  const onclose = () => dialog.remove();
  const dialog = h("dialog.side-by-side", { "aria-label": "Compare", onclose }, header, panes);
  document.body.append(dialog);
  route.showModal(dialog);
  scrollTogether(windows);
  setZoom("1");
}

/**
 * The box that holds all the pictures, in shares of the first, and its size in the pixels of the
 * one that has the most. Each is drawn in it, so that one place is in view in both panes.
 */
function stageOf(pictures, places) {
  const ends = (axis) =>
    places.flatMap(({ region }) => [region[axis], region[axis] + region[axis + 2]]);
  const [x, y] = [0, 1].map((axis) => Math.min(...ends(axis)));
  const [across, down] = [Math.max(...ends(0)) - x, Math.max(...ends(1)) - y];
  const areas = pictures.map(({ width, height }, at) => {
    const { region } = places[at];
    return (width * height) / (region[2] * region[3]);
  });
  const scale = Math.sqrt(Math.max(...areas) / areas[0]);
  const [width, height] = [pictures[0].width * across * scale, pictures[0].height * down * scale];
  return { x, y, across, down, width, height };
}

function staged({ picture, turn, region: [x, y, across, down] }, stage, onerror) {
  const percent = (share) => `${100 * share}%`;
  const box = {
    left: percent((x - stage.x) / stage.across),
    top: percent((y - stage.y) / stage.down),
    width: percent(across / stage.across),
    height: percent(down / stage.down),
    scale: `${turn & 1 ? -1 : 1} ${turn & 2 ? -1 : 1}`,
  };
  const src = `api/duplicates/pictures/${picture.id}`;
  const attributes = { src, alt: nameOf(picture), draggable: "false", onerror };
  return h(
    "div.lined-up",
    { style: { "--width": `${stage.width}px`, "--aspect": stage.width / stage.height } },
    h("div", { style: box }, h(turn & 4 ? "img.is-transposed" : "img", attributes)),
  );
}

function pane(files, at, side, stage, control) {
  const label = side ? "Second picture" : "First picture";
  const view = h("div.window", { tabindex: 0, role: "group", "aria-label": label });
  const caption = h("div.pane-caption");
  const unreadable = () => fill(view, h("p.problem", {}, "This file cannot be read just now."));
  const choose = (index) => {
    const { picture, note, turn } = files[index];
    const facts = [dimensions(picture), fileSize(picture.size), note, turn && "shown turned back"];
    const { scrollLeft, scrollTop } = view;
    fill(caption, h("small", {}, facts.filter(Boolean).join(" · ")), control(picture));
    fill(view, staged(files[index], stage, unreadable));
    view.scrollTo(scrollLeft, scrollTop);
  };
  // The name comes first, as a narrow window cuts off the end.
  const options = files.map(({ picture }, index) =>
    h("option", { selected: index === at }, splitLocation(picture.location).reverse().join(" in ")),
  );
  const onchange = ({ target }) => choose(target.selectedIndex);
  const chooser = h(
    "select",
    { "aria-label": `Choose the ${label.toLowerCase()}`, onchange },
    options,
  );
  choose(at);
  return h("section", {}, chooser, caption, view);
}

const room = (view) => [view.scrollWidth - view.clientWidth, view.scrollHeight - view.clientHeight];

function scrollToShare(view, shares) {
  view.scrollTo(...room(view).map((length, axis) => length * shares[axis]));
}

/** The window that was last touched leads, so that the two do not push each other. */
function scrollTogether(windows) {
  let leader = windows[0];
  for (const view of windows) {
    for (const name of ["pointerenter", "pointerdown", "focus"]) {
      view.addEventListener(name, () => {
        leader = view;
      });
    }
    view.addEventListener("pointermove", ({ buttons, pointerType, movementX, movementY }) => {
      if (buttons && pointerType === "mouse") view.scrollBy(-movementX, -movementY);
    });
    view.addEventListener("scroll", () => {
      if (view !== leader) return;
      const [across, down] = room(view);
      const shares = [view.scrollLeft / (across || 1), view.scrollTop / (down || 1)];
      for (const other of windows) if (other !== view) scrollToShare(other, shares);
    });
  }
}
