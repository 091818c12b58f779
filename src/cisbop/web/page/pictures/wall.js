// Pictures in rows that go on as the reader scrolls.

import * as api from "../api.js";
import { h, isShortcut } from "../dom.js";
import { notify } from "../notices.js";
import { onSelectionChange, select, selected } from "../selection/selection.js";
import { inNextRow, justify } from "./rows.js";
import { Tile } from "./tile.js";

const PAGE = 48;
const LARGEST_PAGE = 960;
const MOST_ASKED = 10_000;
const PX_A_PICTURE = 20;
const AHEAD_PX = 1200;
const RETRY_MS = 3000;
const CURRENT = ".frame[tabindex='0']";
const GLIDE = { duration: 260, easing: "cubic-bezier(0.2, 0, 0, 1)" };

/** About how many pictures it takes to fill the window after scrolling by `pixels`. */
export const picturesFor = (pixels) =>
  Math.min(PAGE + Math.ceil(pixels / PX_A_PICTURE), LARGEST_PAGE);

export class Wall {
  /** Those shown, each with the `copies` that were folded into it. */
  pictures = [];
  #next = null;
  #hasGrown = false;
  #tiles = [];
  #byId = new Map();
  #settled = 0;
  #size = { width: 0, height: 0 };
  #headingOf = null;
  /** The picture that was last ticked or unticked, from which a range starts. */
  #anchor = null;
  #load = null;
  #loading = null;
  #list = h("ul.wall", { "aria-label": "Pictures" });
  #end = h("div.wall-end");
  element = h("div", {}, this.#list, this.#end);

  constructor() {
    new ResizeObserver(() => this.#onResize()).observe(this.#end);
    addEventListener("scroll", () => this.#continue(), { passive: true });
    this.#list.addEventListener("keydown", (event) => isShortcut(event) && this.#onKey(event));
    this.#list.addEventListener("focusin", ({ target }) => this.#makeCurrent(target));
    this.#list.addEventListener("click", (event) => this.#onClick(event));
    onSelectionChange(() => {
      for (const tile of this.#tiles) tile.showTick();
    });
  }

  /**
   * Show a first page. `load(offset, n)` gives later ones as `{ pictures, next }`. A heading stands
   * wherever `headingOf(picture)` changes.
   */
  show(page, load, { glide = false, headingOf = null } = {}) {
    [this.#headingOf, this.#anchor] = [headingOf, null];
    const earlier = new Map(this.#tiles.map((tile) => [tile.picture.id, tile]));
    const places = new Map(glide ? this.#tiles.slice(0, PAGE).map(placeOf) : []);
    [this.pictures, this.#tiles, this.#byId] = [[], [], new Map()];
    [this.#load, this.#loading, this.#hasGrown, this.#settled] = [load, null, false, 0];
    this.#list.replaceChildren();
    this.#append(page, earlier);
    if (!matchMedia("(prefers-reduced-motion)").matches) this.#glideFrom(places);
  }

  stop() {
    this.#load = null;
  }

  /** Load pages until the window can be scrolled by `pixels`, and scroll it. */
  async scrollTo(pixels) {
    const load = this.#load;
    const missing = () => pixels + innerHeight - this.#list.offsetHeight;
    while (pixels && missing() > 0 && this.#next !== null && this.#load === load) {
      await this.more(picturesFor(missing()));
    }
    if (this.#load === load) scrollTo(0, pixels);
  }

  /** Load pages until the picture with this id is among them, or there are no more. */
  async reach(id) {
    const load = this.#load;
    while (!this.#byId.has(id) && this.#next !== null && this.#load === load) {
      await this.more(Math.min(Math.max(this.#byId.size, PAGE), LARGEST_PAGE));
    }
  }

  /** Show each picture as the library has it now, and take away those that have left it. */
  async refresh() {
    const [load, ids] = [this.#load, [...this.#byId.keys()]];
    const now = new Map();
    for (let start = 0; start < ids.length; start += MOST_ASKED) {
      const some = ids.slice(start, start + MOST_ASKED);
      const { pictures } = await api.ask("entries", { pictures: some });
      for (const [index, id] of some.entries()) now.set(id, pictures[index]);
    }
    if (this.#load !== load) return;
    const isStale = (file) => now.has(file.id) && !hasAll(file, now.get(file.id));
    const renewed = (file) => {
      if (!isStale(file)) return file;
      const entry = now.get(file.id);
      const palette = entry?.hash === file.hash ? file.palette : null;
      return entry ? { ...file, ...entry, palette } : [];
    };
    const stale = this.#tiles.filter((tile) => tile.files.some(isStale));
    if (!stale.length) return;
    for (const tile of stale) this.#replace(tile, tile.files.flatMap(renewed));
    // The pictures that are still to come have moved up.
    this.#next &&= Math.max(this.#next - [...now.values()].filter((entry) => !entry).length, 0);
    this.#arrange(0, this.#next !== null);
  }

  /** The library has new pictures: once the wall has ended, go through it again for those. */
  takeInNewPictures() {
    this.#hasGrown = true;
    if (this.#next === null) this.#append({ pictures: [], next: null });
  }

  /** The index of the picture that has the focus, or -1. */
  get focused() {
    return this.#tiles.findIndex(({ element }) => element.contains(document.activeElement));
  }

  /** Focus the picture at `index` if it is in view, and else the first that is. */
  focusInView(index = -1) {
    const top = Number.parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
    const isInView = ({ element }) => {
      const box = element.getBoundingClientRect();
      return box.top + box.height / 2 > top && box.top < innerHeight;
    };
    [this.#tiles[index], ...this.#tiles].filter(Boolean).find(isInView)?.focus(true);
  }

  focusOn(picture) {
    this.#byId.get(picture.id)?.focus();
  }

  /** Load the next page, unless that is under way or there is none. */
  more(n = PAGE) {
    if (this.#load && this.#next !== null) this.#loading ??= this.#loadPage(this.#load, n);
    return this.#loading;
  }

  async #loadPage(load, n) {
    const page = await load(this.#next, n).catch(async ({ message }) => {
      if (this.#load === load) notify("more", "problem", `Cannot show more: ${message}`, 8);
      await api.pause(RETRY_MS);
      return { pictures: [], next: this.#next };
    });
    if (this.#load !== load) return;
    this.#loading = null;
    this.#append(page);
  }

  #continue() {
    const isNear = this.#end.getBoundingClientRect().top < innerHeight + AHEAD_PX;
    if (isNear && this.#end.checkVisibility()) this.more();
  }

  #append({ pictures, next }, earlier = new Map()) {
    const before = this.#tiles.length;
    let from = this.#settled;
    // While the library grows, a picture can slip from one page onto the next.
    for (const found of pictures.filter(({ id }) => !this.#byId.has(id))) {
      const original = this.#byId.get(found.copy_of);
      if (original && found.is_best) {
        if (this.#tiles.indexOf(original) < from) from = 0;
        this.#replace(original, [found, ...original.files], earlier.get(found.id));
        continue;
      }
      const tile = original ?? new Tile(found, earlier.get(found.id));
      this.#byId.set(found.id, tile);
      if (original) original.addCopy(found);
      else {
        this.#tiles.push(tile);
        this.#list.append(tile.element);
      }
    }
    this.#next = next ?? (this.#hasGrown ? 0 : null);
    this.#hasGrown &&= next !== null;
    this.#end.classList.toggle("has-more", this.#next !== null);
    this.#arrange(from, next !== null && this.#tiles.length > before);
  }

  /** Put a tile of the first of `files` in another's place, or with no files take that one away. */
  #replace(old, [best, ...copies], earlier = old) {
    const index = this.#tiles.indexOf(old);
    const tiles = best ? [new Tile({ ...best, copies }, earlier)] : [];
    for (const { id } of old.files) this.#byId.delete(id);
    for (const { id } of tiles[0]?.files ?? []) this.#byId.set(id, tiles[0]);
    this.#tiles.splice(index, 1, ...tiles);
    old.heading?.remove();
    old.element.replaceWith(...tiles.map(({ element }) => element));
  }

  /** Bring all that follows from the tiles up to date, from index `from` on. */
  #arrange(from, hasMore) {
    const tiles = this.#tiles;
    this.pictures = tiles.map(({ picture }) => picture);
    for (let index = from; this.#headingOf && index < tiles.length; index++) {
      const [before, own] = [index - 1, index].map(
        (at) => at >= 0 && this.#headingOf(this.pictures[at]),
      );
      tiles[index].heading?.remove();
      tiles[index].heading = own === before ? null : h("li.month", {}, h("h2", {}, own));
      if (tiles[index].heading) tiles[index].element.before(tiles[index].heading);
    }
    if (tiles.length && !this.#list.querySelector(CURRENT)) this.#makeCurrent(tiles[0].element);
    this.#layOut(from, hasMore);
    requestAnimationFrame(() => this.#continue());
    fetchPalettes(tiles.slice(from).filter(({ picture }) => !picture.palette));
  }

  /** Size the tiles from index `from` on. Rows before that are full, and never move. */
  #layOut(from, hasMore) {
    const width = this.#list.clientWidth;
    const gap = Number.parseFloat(getComputedStyle(this.#list).columnGap);
    if (width) this.#settled = justify(this.#tiles, from, { width, gap, hasMore });
    this.#size = { width, height: this.#list.offsetHeight };
  }

  /** A narrower wall is longer, so the reader is moved along to stay by the same pictures. */
  #onResize() {
    const [{ width, height }, place] = [this.#size, scrollY];
    if (this.#list.clientWidth === width) return;
    this.#layOut(0, this.#next !== null);
    if (height && this.#size.height) scrollTo(0, (place * this.#size.height) / height);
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
    this.#list.querySelector(CURRENT)?.setAttribute("tabindex", -1);
    target.closest(".tile").querySelector(".frame").tabIndex = 0;
  }

  /** Tick a picture or untick it. With `isRange`, so are all between it and the last. */
  #tick(index, isRange) {
    const { id } = this.pictures[index];
    const anchor = isRange ? this.pictures.findIndex((picture) => picture.id === this.#anchor) : -1;
    const [first, last] = [index, anchor < 0 ? index : anchor].sort((a, b) => a - b);
    const tiles = this.#tiles.slice(first, last + 1);
    const isOn = !this.#tiles[index].files.some((file) => selected.has(file.id));
    select(
      tiles.flatMap((tile) => (isOn ? tile.picture : tile.files)),
      isOn,
    );
    this.#anchor = id;
  }

  #onClick(event) {
    const control = event.target.closest(event.shiftKey ? ".tick, .frame" : ".tick");
    if (!control) return;
    event.preventDefault();
    this.#tick(
      this.#tiles.findIndex(({ element }) => element.contains(control)),
      event.shiftKey,
    );
  }

  #onKey(event) {
    const [tiles, index] = [this.#tiles, this.focused];
    const moves = {
      ArrowLeft: () => tiles[index - 1],
      ArrowRight: () => tiles[index + 1],
      ArrowUp: () => inNextRow(tiles, index, -1),
      ArrowDown: () => inNextRow(tiles, index, 1),
      Home: () => tiles[0],
    };
    if (event.key in moves) {
      const target = moves[event.key]() ?? tiles[index];
      const [first, last] = [index, tiles.indexOf(target)].sort((a, b) => a - b);
      if (event.shiftKey) select(this.pictures.slice(first, last + 1));
      target.focus();
    } else if (event.key.toLowerCase() === "x") this.#tick(index, event.shiftKey);
    else if (!tiles[index].onKey(event)) return;
    event.preventDefault();
  }
}

/** Hits are shown first, and their palettes follow. Without them the wall still works. */
async function fetchPalettes(tiles) {
  for (let start = 0; start < tiles.length; start += PAGE) {
    const some = tiles.slice(start, start + PAGE);
    const pictures = some.map(({ picture }) => picture.id);
    const { palettes = [] } = await api.ask("palettes", { pictures }).catch(() => ({}));
    for (const [index, palette] of palettes.entries()) some[index].showPalette(palette);
  }
}

const placeOf = ({ picture, element }) => [
  picture.id,
  { x: element.offsetLeft, y: element.offsetTop },
];

/** Whether `file` agrees with all that its `entry` says. */
const hasAll = (file, entry) =>
  entry &&
  Object.keys(entry).every((key) => JSON.stringify(file[key]) === JSON.stringify(entry[key]));
