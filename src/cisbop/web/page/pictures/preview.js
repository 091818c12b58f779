// The pieces that stand for one picture wherever it is shown.

import * as api from "../api.js";
import { h, icon, iconButton } from "../dom.js";
import { nameOf, splitLocation } from "../format.js";
import { notify, withdraw } from "../notices.js";
import { shares, total } from "../query/palette.js";
import * as route from "../route.js";

const WHOLE = [0, 0, 1, 1];
const QUIET_MS = 60_000;
/** For each note that stands in for a preview: its URL, and how to make the image anew. */
const failed = new WeakMap();
let turn = 0;
let lastExplained = -QUIET_MS;

/** A preview that is sharp up to `span` CSS pixels, or a note in its place if it cannot be had. */
export function image(picture, span, attributes = {}) {
  const { width, height } = picture;
  const element = h("img", {
    alt: nameOf(picture),
    draggable: "false",
    width,
    height,
    ...attributes,
    src: api.previewUrl(picture, span),
    onload: () => element.classList.add("is-loaded"),
    onerror: () => {
      const note = h("span.offline", {}, icon("alert"), "Offline", h("small", {}, nameOf(picture)));
      failed.set(note, { url: element.src, again: () => image(picture, span, attributes) });
      element.replaceWith(note);
      explainAbsence(picture);
    },
  });
  if (element.complete) element.classList.add("is-loaded");
  return element;
}

const isOnScreen = (element) => {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
};

/** Try one of the previews that failed. If it loads, its drive or the server is back: try all. */
export function retryPreviews() {
  const notes = () => [...document.querySelectorAll(".offline")].filter((note) => failed.has(note));
  const seen = notes().filter(isOnScreen);
  if (!seen.length) return;
  const onload = () => {
    withdraw("unreadable");
    for (const note of notes()) note.replaceWith(failed.get(note).again());
  };
  h("img", { src: failed.get(seen[turn++ % seen.length]).url, onload });
}

async function explainAbsence(picture) {
  if (performance.now() - lastExplained < QUIET_MS) return;
  lastExplained = performance.now();
  const error = await api.whyNoPreview(picture);
  if (error?.status !== 409) return;
  const text = `Some pictures cannot be read just now, but can still be searched. ${error.message}`;
  notify("unreadable", "problem", text, 15);
}

/** The width over the height of a picture, or of its `region` if it has one. */
const shapeOf = ({ width, height, region: [, , across, down] = WHOLE }) =>
  (width * across) / (height * down);

/** A picture, or its `region`, as large as fits in its parent, in a box of its own shape. */
export function fitted(picture, span, ...over) {
  const [x, y, width, height] = picture.region ?? WHOLE;
  const [left, top] = [`${(-100 * x) / width}%`, `${(-100 * y) / height}%`];
  const style = { left, top, width: `${100 / width}%`, height: `${100 / height}%` };
  const clipped = h("span.clipped", {}, image(picture, span / Math.min(width, height), { style }));
  return h(
    "span.fit",
    {},
    h("span.fitted", { style: { "--aspect": shapeOf(picture) } }, clipped, over),
  );
}

/** Over a source, the box that the traced picture shows. */
export function tracedBox({ traced }) {
  const [left, top, width, height] = (traced ?? []).map((share) => `${100 * share}%`);
  return traced && h("span.traced", {}, h("span", { style: { left, top, width, height } }));
}

/** An example, small. One that has gone shows as a warning sign. */
export function thumbnail(example, span = 70) {
  if (example.gone) return h("span.thumbnail", {}, icon("alert"));
  return h("span.thumbnail", { style: { "--aspect": shapeOf(example) } }, fitted(example, span));
}

export function paletteSearch(picture) {
  const palette = picture.palette.map(({ hex, percent }) => `${hex.slice(1)}=${percent}`).join();
  return route.searchFor({ palette });
}

/** The link to a new search by one picture. */
export const searchLink = ({ id, name }, fields = {}) =>
  route.href(route.searchFor({ like: [{ id, name }], ...fields }));

/** The picture's main colours, as a link to the search for them. */
export function strip(picture, attributes = {}) {
  if (!picture.palette) return h("span.strip");
  const label = `Search for the palette of ${nameOf(picture)}`;
  const link = { href: route.href(paletteSearch(picture)), "aria-label": label, ...attributes };
  return h("a.strip", { title: "Search for these colours", ...link }, bands(picture.palette));
}

const bands = (colours) =>
  colours.map(({ hex, percent }) => h("span", { style: { background: hex, flex: percent } }));

/** The colours searched for as a bar, with what is left free hatched and each ban crossed out. */
export function paletteBar(colours) {
  const wanted = shares(colours);
  const free = h("span.free", { style: { flex: Math.max(100 - total(wanted), 0) } });
  const ban = ({ hex }) => h("span.ban", { style: { "background-color": hex } });
  return h(
    "span.palette-bar",
    {},
    bands(wanted),
    free,
    wanted.filter(({ percent }) => !percent).map(ban),
  );
}

/** A location, with a button that copies it. */
export function place(location) {
  const [, name] = splitLocation(location);
  const folders = location.slice(0, location.length - name.length).split(/(?<=[/\\])/);
  const text = h(
    "span",
    {},
    folders.map((folder) => [folder, h("wbr")]),
    h("b", {}, name),
  );
  const copy = iconButton("copy", "Copy the location", async () => {
    getSelection().selectAllChildren(text);
    // Over plain HTTP on a network there is no `navigator.clipboard`.
    await (navigator.clipboard?.writeText(location) ?? document.execCommand("copy"));
    copy.replaceChildren(icon("check"));
    setTimeout(() => copy.replaceChildren(icon("copy")), 1500);
  });
  return h("p.place", {}, text, copy);
}
