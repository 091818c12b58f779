// One picture on the wall, and what can be done with it.

import { h, icon, iconButton } from "../dom.js";
import { counted, day, dimensions, nameOf, stars } from "../format.js";
import * as route from "../route.js";
import { selected } from "../selection/selection.js";
import { lessLike, moreLike } from "./actions.js";
import { image, paletteSearch, searchLink, strip, tracedBox } from "./preview.js";

/** The shape of a picture's frame. Only a sliver or a long panorama gets a margin. */
export const aspectOf = ({ width, height }) => Math.min(Math.max(width / height, 0.45), 4);

export class Tile {
  /** The element above it, if it is the first of its month. */
  heading = null;
  #frame;
  #tick = h(
    "button.chip.tick",
    { type: "button", tabindex: -1, title: "Select (X)" },
    icon("check"),
  );
  #badge = h("button.badge", { type: "button", hidden: true, tabindex: -1 });

  /** An `earlier` tile of the same picture hands over its palette, so that it does not blink. */
  constructor(picture, earlier) {
    const isSame = earlier?.picture.preview === picture.preview;
    this.picture = { palette: isSame ? earlier.picture.palette : null, ...picture, copies: [] };
    const link = {
      href: searchLink(picture),
      tabindex: -1,
      draggable: "false",
      "aria-label": `Find pictures like ${nameOf(picture)}`,
    };
    this.#frame = h("a.frame", link, isSame && earlier.element.querySelector("img.is-loaded"));
    this.#frame.firstChild?.setAttribute("alt", nameOf(picture));
    this.#badge.addEventListener("click", () => route.open(picture.id));
    const { captured } = picture;
    const date = captured && h("time", { datetime: captured }, day(captured));
    const caption = h("div.caption", {}, h("span.strip"), date);
    const facts = h("small", {}, `${dimensions(picture)} ${stars(picture.rating)}`);
    const name = h("div.name", { title: picture.location }, h("span", {}, nameOf(picture)), facts);
    const parts = [
      this.#frame,
      tracedBox(picture),
      this.#tick,
      this.#actions(),
      this.#badge,
      caption,
      name,
    ];
    this.element = h("li.tile", { "data-id": picture.id }, parts);
    this.#tick.ariaLabel = `Select ${nameOf(picture)}`;
    this.showTick();
    for (const copy of picture.copies ?? []) this.addCopy(copy);
    this.showPalette(this.picture.palette);
  }

  showPalette(palette) {
    this.picture.palette = palette;
    this.#frame.style.setProperty("--tint", palette?.[0]?.hex ?? "transparent");
    this.element.querySelector(".strip").replaceWith(strip(this.picture, { tabindex: -1 }));
  }

  showTick() {
    this.#tick.ariaPressed = this.files.some(({ id }) => selected.has(id));
  }

  /** The one that it shows, and then those that are folded behind that. */
  get files() {
    const { copies, ...file } = this.picture;
    return [file, ...copies];
  }

  get #isHit() {
    return "score" in this.picture;
  }

  #actions() {
    const { picture } = this;
    const why = { type: "button", onclick: () => route.open(picture.id, "why") };
    return h(
      "div.actions",
      {},
      iconButton("plus", "Add to the search", () => moreLike(picture), ".chip.add"),
      this.#isHit && [
        iconButton("minus", "Less like this", () => lessLike(picture), ".chip.reject"),
        h("button.chip.why", why, "Why?"),
      ],
      iconButton("expand", "Large view", () => route.open(picture.id), ".chip.enlarge"),
    );
  }

  addCopy(copy) {
    const count = this.picture.copies.push(copy);
    this.#badge.replaceChildren(icon("copy"), `+${count}`);
    this.#badge.ariaLabel = this.#badge.title = counted(count, "more copy", "more copies");
    this.#badge.hidden = false;
    this.showTick();
  }

  resize(height, isHeldBack = false) {
    const width = height * aspectOf(this.picture);
    this.element.style.width = `${width}px`;
    this.element.classList.toggle("is-held-back", isHeldBack);
    this.element.style.setProperty("--frame", `${Math.round(height)}px`);
    this.#frame.style.height = `${Math.round(height)}px`;
    if (!this.#frame.firstChild) {
      this.#frame.append(image(this.picture, Math.max(width, height), { loading: "lazy" }));
    }
  }

  focus(preventScroll = false) {
    this.#frame.focus({ preventScroll });
  }

  /** Act on a key, and say whether it meant anything. */
  onKey({ key, target }) {
    const { picture } = this;
    const action = {
      " ": target === this.#frame && (() => route.open(picture.id)),
      p: picture.palette && (() => route.go(paletteSearch(picture))),
      r: () => route.open(picture.id, "region"),
      w: this.#isHit && (() => route.open(picture.id, "why")),
      "+": () => moreLike(picture),
      "-": this.#isHit && (() => lessLike(picture)),
    }[key === "=" ? "+" : key.toLowerCase()];
    if (action) action();
    return Boolean(action);
  }
}
