// The large view of a picture: where it is, and why it was found.

import * as api from "../api.js";
import { button, byId, fill, h, icon, iconButton, keepingFocus, segments } from "../dom.js";
import { counted, dimensions, fileSize, moment, nameOf, splitLocation } from "../format.js";
import { addToBoard, reject } from "../parts/board.js";
import { comparison, reasons } from "../parts/why.js";
import * as route from "../route.js";
import { fitted, image, place, strip } from "./preview.js";

const dialog = byId("viewer");
const TABS = [
  { value: "details", label: "Details" },
  { value: "why", label: "Why?" },
];
let viewing = null;

/** Show `pictures[index]`. The list may grow while it is open, once `onNearEnd` has asked. */
export function openViewer(pictures, index, { tab = "details", banner, onNearEnd, onClose } = {}) {
  viewing = { pictures, index, tab, banner, onNearEnd, onClose };
  draw();
  dialog.showModal();
}

export function closeViewer() {
  viewing = null;
  dialog.close();
}

function step(by) {
  if (!viewing?.pictures[viewing.index + by]) return;
  viewing.index += by;
  if (viewing.index > viewing.pictures.length - 8) viewing.onNearEnd?.();
  draw();
}

function showTab(tab) {
  viewing.tab = tab;
  draw();
}

function draw() {
  const { pictures, index, tab, banner } = viewing;
  const picture = pictures[index];
  const isHit = "score" in picture;
  const isWhy = isHit && tab === "why";
  const arrow = (name, label, by) => {
    const element = iconButton(name, label, () => step(by));
    element.ariaDisabled = !pictures[index + by];
    return element;
  };
  const close = iconButton("close", "Close", () => dialog.close());
  close.autofocus = true;
  const header = h(
    "header",
    {},
    h("h2", {}, nameOf(picture)),
    pictures.length > 1 && [arrow("left", "Previous", -1), arrow("right", "Next", 1)],
    close,
  );
  const side = h(
    "div.side",
    {},
    banner && h("p.banner", {}, icon("check"), banner),
    isHit && segments("tab", "Show", TABS, tab, showTab),
    isWhy ? reasons(picture) : details(picture),
    actions(picture, isHit),
  );
  keepingFocus(dialog, () =>
    fill(dialog, header, isWhy ? comparison(picture) : large(picture), side),
  );
}

/** The small preview is at hand already, and stands in until the large one has come. */
function large(picture) {
  const stage = fitted(picture, Math.max(innerWidth, innerHeight));
  stage.firstChild.style.backgroundImage = `url("${api.previewUrl(picture)}")`;
  return h("div.stage", { style: { "--most": `${Math.max(picture.width * 4, 480)}px` } }, stage);
}

function details(picture) {
  const facts = [
    ["Size", `${dimensions(picture)} · ${fileSize(picture.size)}`],
    picture.captured && ["Taken", moment(picture.captured)],
  ].filter(Boolean);
  const part = (title, ...children) => h("section", {}, h("h3", {}, title), children);
  const copies = picture.copies ?? [];
  const caution = h("p.hint", {}, "These look the same. Before deleting any, check under Copies.");
  return [
    picture.location && part("Location", place(picture.location), folderLink(picture)),
    facts.map(([title, text]) => part(title, h("p", {}, text))),
    picture.palette && part("Palette", strip(picture), swatches(picture.palette)),
    copies.length > 0 &&
      part(counted(copies.length, "more copy", "more copies"), copies.map(copyRow), caution),
  ];
}

function folderLink({ id, location }) {
  const [under] = splitLocation(location);
  const href = route.href({ ...route.searchFor({ like: [id] }), under });
  return h("a.link", { href }, "Find more like it in this folder");
}

function swatches(palette) {
  const swatch = ({ hex, percent }) => {
    const href = route.href(route.searchFor({ view: "colours", palette: hex.slice(1) }));
    const dot = h("span.dot", { style: { background: hex } });
    return h(
      "a",
      { href, title: "Search for this colour" },
      dot,
      hex,
      h("small", {}, `${percent}%`),
    );
  };
  return h("div.swatches", {}, palette.map(swatch));
}

function copyRow(copy) {
  const facts = h("small", {}, `${dimensions(copy)} · ${fileSize(copy.size)}`);
  const link = { href: route.href(route.searchFor({ like: [copy.id] })), title: "Search by it" };
  return h(
    "div.copy",
    {},
    h("a", link, image(copy, 60)),
    h("div", {}, place(copy.location), facts),
  );
}

function actions({ id }, isHit) {
  const href = route.href(route.searchFor({ like: [id] }));
  return h(
    "footer",
    {},
    h("a.button.primary", { href }, icon("search"), "Find more like this"),
    isHit && [
      button("", () => addToBoard(id), icon("plus"), "Add to board"),
      button("", () => reject(id), icon("minus"), "Less like this"),
    ],
  );
}

dialog.addEventListener("keydown", (event) => {
  if (event.target.type === "radio" || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "w") showTab(viewing.tab === "why" ? "details" : "why");
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (by) step(by);
});

dialog.addEventListener("close", () => {
  if (dialog.open) return;
  viewing?.onClose?.(viewing.pictures[viewing.index]);
  viewing = null;
  dialog.replaceChildren();
});
