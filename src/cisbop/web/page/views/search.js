// The wall: the results of a search, the pictures that pass a filter, or random ones.

import * as api from "../api.js";
import { button, emptyState, fill, h, icon, keepingFocus } from "../dom.js";
import { describeQuery } from "../editors/chips.js";
import { capitalised, counted } from "../format.js";
import { library } from "../library.js";
import { picturesFor, Wall } from "../pictures/wall.js";
import { queryFields } from "../query/query.js";
import * as route from "../route.js";
import { leftOut, unusedParts } from "./omissions.js";

const MOST_RESULTS = 10_000;
const NOTHING = { pictures: [], next: null };

const wall = new Wall();
const title = h("h1.unseen", { "aria-live": "polite" });
const summary = h("div.summary-row");
const outcome = h("div");
const update = button(".primary.update", route.refresh, icon("restart"), "Update the results");
const element = h("div.results", {}, title, summary, outcome, wall.element, update);

let asking = new AbortController();
let shown = { query: null, order: null };

function orderOf({ order }, query) {
  if (query.parts.length) return "nearest";
  if (query.isIncomplete) return null;
  return query.isFiltered || order === "newest" ? "newest" : "random";
}

/** The function that loads a page, as `{ pictures, next }` and what else the server says. */
function loaderFor(order, query, seed, signal) {
  return async (offset, wanted) => {
    const n = Math.min(wanted, MOST_RESULTS - offset);
    if (order === "random") return api.get("random", { n, offset, seed }, signal);
    if (order === "newest") return api.ask("list", { ...query.filter, n: wanted, offset }, signal);
    if (!order) return NOTHING;
    const { hits, ...rest } = await query.ask("search", { n, offset, copies: true }, signal);
    return { pictures: hits, ...rest };
  };
}

async function show(state, how, query) {
  const order = orderOf(state, query);
  const seed = order === "random" ? (state.seed ?? route.newSeed()) : undefined;
  route.note({ seed, view: null });
  asking = new AbortController();
  const { signal } = asking;
  const load = loaderFor(order, query, seed, signal);
  const page = await load(0, picturesFor(how.scroll)).catch((error) => ({ ...NOTHING, error }));
  if (signal.aborted) return;
  shown = { query, order };
  title.textContent = describeQuery(query) || "Your pictures";
  document.title = `${title.textContent} · cisbop`;
  update.hidden = true;
  drawSummary(order, page, state);
  const isEmpty = order && !page.pictures.length;
  fill(outcome, unusedParts(query), isEmpty && nothingFound(query, page.error));
  const { focused } = wall;
  wall.show(page, load, { glide: how.glide || how.keepPlace });
  await wall.scrollTo(how.scroll);
  if (signal.aborted) return;
  // The focus is never left on a picture of the last wall, nor on nothing after the search box.
  if (focused >= 0 || how.focus) wall.focusInView(how.keepPlace ? focused : -1);
}

function drawSummary(order, page, state) {
  const link = (fields, name, text) =>
    h("a.button.quiet.small", { href: route.href(fields) }, icon(name), text);
  const shuffle = button(
    ".quiet.small",
    () => route.change({ seed: route.newSeed(), order: null }),
    icon("shuffle"),
    "Shuffle",
  );
  const remember = link(
    { view: "remember", ...queryFields(state) },
    "target",
    "Find one I remember",
  );
  const [sentence, ...tools] =
    {
      nearest: () => ["Nearest first.", remember],
      newest: () => [
        `${counted(page.total ?? 0, "picture")}, newest first.`,
        shown.query.isFiltered ? remember : shuffle,
      ],
      random: () => [
        [
          `${counted(library.status.pictures, "picture")}.`,
          h("span.wide-only", {}, " Click one to find those that look like it."),
        ],
        link({ order: "newest" }, "calendar", "Newest first"),
        shuffle,
      ],
    }[order]?.() ?? [];
  summary.hidden = !order || Boolean(page.error);
  keepingFocus(summary, () => fill(summary, h("p", {}, sentence, leftOut(page)), tools));
}

function nothingFound({ isFiltered }, error) {
  const says = (text) => h("p", {}, text);
  const unfilter = () => route.change({ where: [], under: [] });
  const lift = isFiltered && button("", unfilter, "Remove the filter");
  if (error) {
    const restart = h("a.button", { href: "?" }, "Start again");
    const buttons = h("div", {}, button("", route.refresh, "Try again"), lift || restart);
    return emptyState("alert", "This search cannot run", says(capitalised(error.message)), buttons);
  }
  const why = isFiltered ? "No picture passes this filter." : "There is no other picture yet.";
  return emptyState("search", "Nothing to show", says(why), lift);
}

/** Random pictures go on at the end. A sorted wall would shift, so it waits to be asked. */
function onLibraryChange() {
  const { query, order } = shown;
  if (order === "random") {
    drawSummary(order, {}, route.current());
    wall.takeInNewPictures();
  } else if (wall.pictures.length && !(query.lacksWords && library.offers.words.ready)) {
    update.hidden = false;
  } else if (query) route.go(route.current(), { keepPlace: true, keepPanel: true });
}

export const search = {
  element,
  hasQuery: true,
  show,
  onLibraryChange,
  leave() {
    asking.abort();
    wall.stop();
  },
  get gallery() {
    const [onNearEnd, onClose] = [() => wall.more(), (picture) => wall.focusOn(picture)];
    return { pictures: wall.pictures, query: shown.query, onNearEnd, onClose };
  },
};
