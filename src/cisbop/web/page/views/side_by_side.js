// Two pictures of a group side by side at full size. They scroll together.

import { fill, h, iconButton, segments } from "../dom.js";
import { dimensions, fileSize, nameOf } from "../format.js";

const ZOOMS = [
  { value: "fit", label: "Fit" },
  { value: "1", label: "100%" },
  { value: "2", label: "200%" },
];

/** Open the first of `pictures` beside the one at `index`. `notes` has a few words on each. */
export function compare(pictures, notes, index) {
  // All are drawn at the largest one's size, so that one place is in view in both.
  const longest = Math.max(...pictures.flatMap(({ width, height }) => [width, height]));
  const sides = [0, index || 1].map((at, side) => pane(pictures, notes, at, side, longest));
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
  dialog.showModal();
  scrollTogether(windows);
  setZoom("1");
}

function pane(pictures, notes, at, side, longest) {
  const label = side ? "Second picture" : "First picture";
  const view = h("div.window", { tabindex: 0, role: "group", "aria-label": label });
  const caption = h("small");
  const choose = (index) => {
    const picture = pictures[index];
    const scale = longest / Math.max(picture.width, picture.height);
    const facts = [dimensions(picture), fileSize(picture.size), notes[index]];
    const { scrollLeft, scrollTop } = view;
    fill(caption, facts.filter(Boolean).join(" · "));
    fill(
      view,
      h("img", {
        src: `api/duplicates/pictures/${picture.id}`,
        alt: nameOf(picture),
        draggable: "false",
        style: {
          "--width": `${picture.width * scale}px`,
          "aspect-ratio": picture.width / picture.height,
        },
        onerror: () => fill(view, h("p.problem", {}, "This file cannot be read just now.")),
      }),
    );
    view.scrollTo(scrollLeft, scrollTop);
  };
  const options = pictures.map(({ location }, index) =>
    h("option", { selected: index === at }, location),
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
