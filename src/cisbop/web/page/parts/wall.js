// Pictures in justified rows, uncropped, that go on as the reader scrolls.

import * as api from "../api.js";
import { h, isShortcut } from "../dom.js";
import { aspectOf, Tile } from "./tile.js";

export const PAGE = 48;
const AHEAD_PX = 1200;
const GLIDE = { duration: 260, easing: "cubic-bezier(0.2, 0, 0, 1)" };

export class Wall {
  /** `pictures` are those shown, each with the `copies` that were folded into it. */
  pictures = [];
  next = null;
  #tiles = [];
  #byId = new Map();
  #settled = 0;
  #width = 0;
  #load = null;
  #loading = null;
  #list = h("ul.wall", { "aria-label": "Pictures" });
  #end = h("div.wall-end");
  element = h("div", {}, this.#list, this.#end);

  /** `onFailure(error)` hears of a later page that could not be loaded. */
  constructor(onFailure) {
    this.onFailure = onFailure;
    new ResizeObserver(() => this.#list.clientWidth !== this.#width && this.#layOut(0)).observe(
      this.#end,
    );
    addEventListener("scroll", () => this.#continue(), { passive: true });
    this.#list.addEventListener("keydown", (event) => isShortcut(event) && this.#onKey(event));
    this.#list.addEventListener("focusin", ({ target }) => this.#makeCurrent(target));
  }

  /** Show a first page. `load(offset, n, signal)` gives later ones as `{ pictures, next }`. */
  show(page, load, { glide = false } = {}) {
    const focused = this.#tiles.findIndex(({ element }) => element.matches(":focus-within"));
    const earlier = new Map(this.#tiles.map((tile) => [tile.picture.id, tile]));
    const places = new Map(glide ? this.#tiles.slice(0, PAGE).map(placeOf) : []);
    this.stop();
    [this.pictures, this.#tiles, this.#byId, this.#load] = [[], [], new Map(), load];
    this.#list.replaceChildren();
    this.#append(page, earlier, 0);
    if (focused >= 0) this.#tiles[Math.min(focused, this.#tiles.length - 1)]?.focus(true);
    if (!matchMedia("(prefers-reduced-motion)").matches) this.#glideFrom(places);
  }

  /** What `show` needs to bring this wall back. */
  get page() {
    const pictures = this.pictures.flatMap((picture) => [picture, ...picture.copies]);
    return { pictures, next: this.next };
  }

  stop() {
    this.#loading?.abort();
    this.#loading = this.#load = null;
  }

  focusOn(picture) {
    this.#byId.get(picture.id)?.focus();
  }

  /** Load the next page, unless that is under way or there is none. */
  async more() {
    if (this.#loading || !this.#load || this.next === null) return;
    const loading = new AbortController();
    this.#loading = loading;
    try {
      const page = await this.#load(this.next, PAGE, loading.signal);
      this.#loading = null;
      this.#append(page, new Map(), this.#settled);
    } catch (error) {
      if (loading.signal.aborted) return;
      this.onFailure(error);
      setTimeout(() => {
        if (this.#loading === loading) this.#loading = null;
        this.#continue();
      }, 3000);
    }
  }

  #continue() {
    const isNear = this.#end.getBoundingClientRect().top < innerHeight + AHEAD_PX;
    if (isNear && this.#end.checkVisibility()) this.more();
  }

  #append({ pictures, next }, earlier, from) {
    const before = this.#tiles.length;
    // While the library grows, a picture can slip from one page onto the next.
    for (const found of pictures.filter(({ id }) => !this.#byId.has(id))) {
      const original = this.#byId.get(found.copy_of);
      const tile = original ?? new Tile(found, this, earlier.get(found.id));
      this.#byId.set(found.id, tile);
      if (original) original.addCopy(found);
      else {
        this.pictures.push(tile.picture);
        this.#tiles.push(tile);
        this.#list.append(tile.element);
      }
    }
    this.next = next;
    this.#end.classList.toggle("has-more", next !== null);
    if (from === 0 && this.#tiles.length) this.#makeCurrent(this.#tiles[0].element);
    this.#layOut(from);
    requestAnimationFrame(() => this.#continue());
    fetchPalettes(this.#tiles.slice(before).filter(({ picture }) => !picture.palette));
  }

  /** Size the tiles from index `from` on. Rows before that are full, and never move. */
  #layOut(from) {
    this.#width = this.#list.clientWidth;
    if (!this.#width) return;
    const gap = Number.parseFloat(getComputedStyle(this.#list).columnGap);
    const ideal = idealHeight(this.#width, this.pictures.slice(0, PAGE / 2));
    const heightOf = (row) =>
      (this.#width - 1 - gap * (row.length - 1)) /
      row.reduce((sum, tile) => sum + aspectOf(tile.picture), 0);
    const misfit = (row) => Math.abs(Math.log(heightOf(row) / ideal));
    let row = [];
    this.#settled = from;
    for (const tile of this.#tiles.slice(from)) {
      if (row.length && misfit([...row, tile]) > misfit(row)) {
        for (const each of row) each.resize(heightOf(row));
        this.#settled += row.length;
        row = [];
      }
      row.push(tile);
    }
    // A last row that more pictures will join stays unseen, or it would jump when they do.
    for (const each of row) each.resize(Math.min(heightOf(row), ideal), this.next !== null);
  }

  #glideFrom(places) {
    const moves = this.#tiles.slice(0, places.size).map((tile) => [tile, ...placeOf(tile)]);
    for (const [{ element }, id, now] of moves) {
      const then = places.get(id);
      const offset = then && `${then.x - now.x}px ${then.y - now.y}px`;
      element.animate(then ? { translate: [offset, "0 0"] } : { opacity: [0, 1] }, GLIDE);
    }
  }

  /** Tab stops at one picture only. The arrow keys reach the rest. */
  #makeCurrent(target) {
    this.#list.querySelector(".frame[tabindex='0']")?.setAttribute("tabindex", -1);
    target.closest(".tile").querySelector(".frame").tabIndex = 0;
  }

  #onKey(event) {
    const index = this.#tiles.findIndex(({ element }) => element.contains(event.target));
    const moves = {
      ArrowLeft: () => this.#tiles[index - 1],
      ArrowRight: () => this.#tiles[index + 1],
      ArrowUp: () => this.#inNextRow(index, -1),
      ArrowDown: () => this.#inNextRow(index, 1),
      Home: () => this.#tiles[0],
    };
    if (event.key in moves) moves[event.key]()?.focus();
    else if (!this.#tiles[index].onKey(event)) return;
    event.preventDefault();
  }

  #inNextRow(index, step) {
    const { offsetTop: top, offsetLeft, offsetWidth } = this.#tiles[index].element;
    const middle = offsetLeft + offsetWidth / 2;
    const onward = step > 0 ? this.#tiles.slice(index) : this.#tiles.slice(0, index).reverse();
    const reaches = ({ offsetLeft: left, offsetWidth: width }) =>
      step > 0 ? left + width >= middle : left <= middle;
    const others = onward.filter(({ element }) => element.offsetTop !== top);
    return others.find(({ element }) => reaches(element)) ?? others.at(-1);
  }
}

/** Hits are shown first, and their palettes follow. Without them the wall still works. */
async function fetchPalettes(tiles) {
  for (let start = 0; start < tiles.length; start += PAGE) {
    const some = tiles.slice(start, start + PAGE);
    const pictures = some.map(({ picture }) => picture.id);
    const { palettes = [] } = await api.post("palettes", { pictures }).catch(() => ({}));
    for (const [index, palette] of palettes.entries()) some[index].showPalette(palette);
  }
}

/** Rows grow with the window, but do not blow up a library of small pictures. */
function idealHeight(width, pictures) {
  const sides = pictures.map((each) => Math.min(each.width, each.height)).sort((a, b) => a - b);
  const sharp = 1.15 * (sides[sides.length >> 1] ?? 0);
  return Math.max(Math.min(90 + width / 13, sharp, 260), 112);
}

const placeOf = ({ picture, element }) => [
  picture.id,
  { x: element.offsetLeft, y: element.offsetTop },
];
