// The large view of the picture that the URL's `open` names, on the tab that its `tab` names.

import * as api from "../api.js";
import { button, byId, fill, h, hint, icon, iconButton, keepingFocus, segments } from "../dom.js";
import { counted, nameOf } from "../format.js";
import { library } from "../library.js";
import { notify } from "../notices.js";
import { readExample } from "../query/examples.js";
import * as route from "../route.js";
import { selected, toggle } from "../selection/selection.js";
import { fetchPicture } from "../uploads.js";
import { asExample, lessLike, moreLike, searchByRegion } from "./actions.js";
import { comparison } from "./comparison.js";
import { details } from "./details.js";
import { fitted, searchLink, tracedBox } from "./preview.js";
import { REGION_HELP, regionEditor } from "./region.js";
import { reasons } from "./why.js";

const TABS = [
  { value: "details", label: "Details" },
  { value: "why", label: "Why?" },
  { value: "region", label: "Region" },
];
const dialog = byId("viewer");

// A gallery is the `pictures` to step through. It may have the `query` that found them, hear
// `onNearEnd()` and `onClose(picture)`, and give `actions(picture)` of its own.
let viewing = null;

/** Open, redraw or close the large view, as a state says. */
export async function drawViewer({ open, tab = "details" }, viewGallery) {
  if (!open) return close();
  const { id } = readExample(open);
  const isIt = (picture) => picture.id === id;
  const gallery = viewGallery?.pictures.some(isIt)
    ? viewGallery
    : { pictures: [{ ...asExample({ id }), ...(await fetchPicture(id)) }] };
  const index = gallery.pictures.findIndex(isIt);
  const picture = gallery.pictures[index];
  // Straight after a reload, the wall has not fetched its palettes yet.
  if (!picture.gone) picture.palette ??= (await fetchPicture(id)).palette;
  if (route.current().open !== open) return;
  if (picture.gone) {
    notify("open", "problem", "That picture is no longer here", 6);
    return route.close();
  }
  viewing = { gallery, picture, index, tab, opener: viewing?.opener ?? document.activeElement };
  if (index > gallery.pictures.length - 8) gallery.onNearEnd?.();
  keepingFocus(dialog, () => fill(dialog, contents(viewing)));
  // It is not modal, which would leave notices beneath it. The rest is made inert instead.
  byId("page").inert = true;
  if (!dialog.open) dialog.show();
}

function close() {
  if (!viewing) return;
  const { gallery, picture, opener } = viewing;
  viewing = null;
  byId("page").inert = false;
  dialog.close();
  dialog.replaceChildren();
  opener.focus({ preventScroll: true });
  gallery.onClose?.(picture);
}

function step(by) {
  const { gallery, picture: shown, tab } = viewing;
  const pictures = gallery.pictures;
  const picture = pictures[pictures.findIndex(({ id }) => id === shown.id) + by];
  // Only the one picture was found.
  if (picture) route.open(picture.id, tab === "found" ? null : route.current().tab);
}

const showTab = (tab) => route.open(route.current().open, tab === "details" ? null : tab);

function contents({ gallery, index, tab: wanted }) {
  const { pictures, query } = gallery;
  const picture = pictures[index];
  const tabs = TABS.filter(({ value }) => value !== "why" || "score" in picture);
  const tab = tabs.find(({ value }) => value === wanted)?.value ?? "details";
  const {
    stage,
    side,
    buttons = actions(picture, gallery),
  } = {
    details: () => ({ stage: large(picture), side: details(picture) }),
    why: () => ({ stage: comparison(picture, query), side: reasons(picture, query) }),
    region: () => regionTab(picture),
  }[tab]();
  const rounds = counted(route.current().rounds.length + 1, "round");
  const banner = wanted === "found" && h("p.banner", {}, icon("check"), `Found in ${rounds}`);
  const tabChoice = segments("tab", "Show", tabs, tab, showTab);
  const footer = h("footer", {}, buttons);
  return [header(pictures, index, tab), h("div.side", {}, banner, tabChoice, side, footer), stage];
}

function header(pictures, index, tab) {
  const arrow = (name, label, by) => {
    const element = iconButton(name, label, () => step(by));
    element.ariaDisabled = !pictures[index + by];
    element.dataset.repeats = label;
    return element;
  };
  const closer = iconButton("close", "Close", route.close);
  closer.autofocus = tab !== "region";
  const arrows = pictures.length > 1 && [arrow("left", "Previous", -1), arrow("right", "Next", 1)];
  return h("header", {}, h("h2", {}, nameOf(pictures[index])), arrows, closer);
}

const fullSpan = () => Math.max(innerWidth, innerHeight);

/** The small preview is at hand already, and stands in until the large one has come. */
function large(
  picture,
  shown = fitted({ ...picture, region: undefined }, fullSpan(), tracedBox(picture)),
) {
  shown.firstChild.style.backgroundImage = `url("${api.previewUrl(picture)}")`;
  return h("div.stage", { style: { "--most": `${Math.max(picture.width * 4, 480)}px` } }, shown);
}

function regionTab(picture) {
  let region = asExample(picture)?.region;
  const submit = () => region && searchByRegion(picture, region);
  const search = button(".primary", submit, icon("search"), "Search by this region");
  search.ariaDisabled = !region;
  const editor = regionEditor(picture, fullSpan(), region, (chosen) => {
    region = chosen;
    search.ariaDisabled = false;
  });
  editor.querySelector(".region").autofocus = true;
  editor.addEventListener("keydown", ({ key }) => key === "Enter" && submit());
  return { stage: large(picture, editor), side: hint(REGION_HELP), buttons: search };
}

function actions(picture, gallery) {
  return [
    gallery.actions?.(picture),
    h("a.button.primary", { href: searchLink(picture) }, icon("search"), "Find more like this"),
    gallery.query && button("", () => moreLike(picture), icon("plus"), "Add to search"),
    "score" in picture && button("", () => lessLike(picture), icon("minus"), "Less like this"),
    picture.location && ticker(picture),
    picture.location && !picture.key && library.status.may_write && downloader(picture),
  ];
}

function ticker(picture) {
  const onclick = () => {
    toggle(picture);
    element.ariaPressed = selected.has(picture.id);
  };
  const element = button(".ticker", onclick, icon("check"), "Select");
  element.ariaPressed = selected.has(picture.id);
  return element;
}

function downloader(picture) {
  const save = () =>
    api
      .download(`pictures/${picture.id}/original`, null, nameOf(picture))
      .catch(({ message }) => notify("download", "problem", `Cannot download ${message}`, 12));
  return button("", save, icon("download"), "Original");
}

dialog.addEventListener("keydown", (event) => {
  const { key, target, altKey, ctrlKey, metaKey } = event;
  if (event.defaultPrevented || altKey || ctrlKey || metaKey) return;
  if (key === "x") dialog.querySelector(".ticker")?.click();
  const tab = { w: "why", r: "region" }[key];
  if (tab) showTab(viewing.tab === tab ? "details" : tab);
  const by = target.type !== "radio" && { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (by) step(by);
});
