// One picture on the wall, and what can be done with it.

import { h, icon, iconButton } from "../dom.js";
import { counted, nameOf } from "../format.js";
import { image, paletteSearch, strip } from "../pictures/preview.js";
import { openViewer } from "../pictures/viewer.js";
import * as route from "../route.js";
import { addToBoard, reject } from "./board.js";

/** The shape of a picture's frame. Only a sliver or a long panorama gets a margin. */
export const aspectOf = ({ width, height }) => Math.min(Math.max(width / height, 0.45), 4);

export class Tile {
  #wall;
  #frame;
  #badge = h("button.badge", { type: "button", hidden: true, tabindex: -1 });

  /** An `earlier` tile of the same picture hands over its image and palette, so neither blinks. */
  constructor(picture, wall, earlier) {
    const isSame = earlier?.picture.preview === picture.preview;
    this.picture = { palette: isSame ? earlier.picture.palette : null, ...picture, copies: [] };
    this.#wall = wall;
    const link = {
      href: route.href(route.searchFor({ like: [picture.id] })),
      tabindex: -1,
      draggable: "false",
      "aria-label": `Find pictures like ${nameOf(picture)}`,
    };
    this.#frame = h("a.frame", link, isSame && earlier.element.querySelector("img"));
    this.#badge.addEventListener("click", () => this.#open("details"));
    const parts = [this.#frame, this.#actions(), this.#badge, h("span.strip")];
    this.element = h("li.tile", { "data-id": picture.id }, parts);
    this.showPalette(this.picture.palette);
  }

  showPalette(palette) {
    this.picture.palette = palette;
    this.#frame.style.setProperty("--tint", palette?.[0].hex ?? "transparent");
    this.element.lastChild.replaceWith(strip(this.picture, { tabindex: -1 }));
  }

  get #isHit() {
    return "score" in this.picture;
  }

  #actions() {
    const { id } = this.picture;
    const why = { type: "button", onclick: () => this.#open("why") };
    return h(
      "div.actions",
      {},
      this.#isHit && [
        iconButton("plus", "Add to the board", () => addToBoard(id), ".chip.add"),
        iconButton("minus", "Less like this", () => reject(id), ".chip.reject"),
        h("button.chip.why", why, "Why?"),
      ],
      iconButton("expand", "Large view", () => this.#open("details"), ".chip.enlarge"),
    );
  }

  #open(tab) {
    const wall = this.#wall;
    openViewer(wall.pictures, wall.pictures.indexOf(this.picture), {
      tab,
      onNearEnd: () => wall.more(),
      onClose: (picture) => wall.focusOn(picture),
    });
  }

  addCopy(copy) {
    const count = this.picture.copies.push(copy);
    this.#badge.replaceChildren(icon("copy"), `+${count}`);
    this.#badge.ariaLabel = this.#badge.title = counted(count, "more copy", "more copies");
    this.#badge.hidden = false;
  }

  resize(height, isHeldBack = false) {
    const width = height * aspectOf(this.picture);
    this.element.style.width = `${width}px`;
    this.element.classList.toggle("is-held-back", isHeldBack);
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
    const { id, palette } = this.picture;
    const action = {
      " ": target === this.#frame && (() => this.#open("details")),
      p: palette && (() => route.go(paletteSearch(this.picture))),
      w: this.#isHit && (() => this.#open("why")),
      "+": this.#isHit && (() => addToBoard(id)),
      "-": this.#isHit && (() => reject(id)),
    }[key === "=" ? "+" : key.toLowerCase()];
    if (action) action();
    return Boolean(action);
  }
}
