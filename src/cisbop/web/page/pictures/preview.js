// The pieces that stand for one picture wherever it is shown.

import * as api from "../api.js";
import { h, icon, iconButton } from "../dom.js";
import { nameOf, splitLocation } from "../format.js";
import { notify } from "../notices.js";
import * as route from "../route.js";

const QUIET_MS = 60_000;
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
      const onretry = ({ target }) => target.replaceWith(image(picture, span, attributes));
      const note = [icon("alert"), "Offline", h("small", {}, nameOf(picture))];
      element.replaceWith(h("span.offline", { onretry }, note));
      explainAbsence(picture);
    },
  });
  if (element.complete) element.classList.add("is-loaded");
  return element;
}

/** Ask again for the previews that failed, since the server or their drive may be back. */
export function retryPreviews() {
  for (const note of document.querySelectorAll(".offline")) note.dispatchEvent(new Event("retry"));
}

async function explainAbsence(picture) {
  if (performance.now() - lastExplained < QUIET_MS) return;
  lastExplained = performance.now();
  const error = await api.whyNoPreview(picture);
  if (error?.status !== 409) return;
  const text = `Some pictures cannot be read just now, but can still be searched. ${error.message}`;
  notify("unreadable", "problem", text, 15);
}

/** A picture as large as fits in its parent, in a box of its own shape. */
export function fitted(picture, span, ...over) {
  const style = { "--aspect": picture.width / picture.height };
  return h("span.fit", {}, h("span.fitted", { style }, image(picture, span), over));
}

export function paletteSearch(picture) {
  const palette = picture.palette.map(({ hex, percent }) => `${hex.slice(1)}=${percent}`).join();
  return route.searchFor({ view: "colours", palette });
}

/** The picture's main colours, as a link to the search for them. */
export function strip(picture, attributes = {}) {
  if (!picture.palette) return h("span.strip");
  const label = `Search for the palette of ${nameOf(picture)}`;
  const link = { href: route.href(paletteSearch(picture)), "aria-label": label, ...attributes };
  return h("a.strip", { title: "Search for these colours", ...link }, bands(picture.palette));
}

export const bands = (colours) =>
  colours.map(({ hex, percent }) => h("span", { style: { background: hex, flex: percent } }));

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
