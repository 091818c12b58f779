// The wall: the results of a search, the pictures that pass a filter, the selection, or random ones.

import * as api from "../api.js";
import { button, emptyState, fill, h, icon, keepingFocus, says, segments } from "../dom.js";
import { describeQuery } from "../editors/chips.js";
import { capitalised, counted, month } from "../format.js";
import { library } from "../library.js";
import { asExample } from "../pictures/actions.js";
import { picturesFor, Wall } from "../pictures/wall.js";
import { aims } from "../query/cues.js";
import { queryFields } from "../query/query.js";
import * as route from "../route.js";
import { dropGone, selected } from "../selection/selection.js";
import { recalled, store } from "../stored.js";
import { unreadableFiles } from "./empty.js";
import { leftOut, unusedParts } from "./omissions.js";

const MOST_RESULTS = 10_000;
const NOTHING = { pictures: [], next: null };

const wall = new Wall();
const title = h("h1.unseen", { "aria-live": "polite" });
const summary = h("div.summary-row");
const outcome = h("div");
const update = button(".primary.update", route.refresh, icon("restart"), "Update the results");
update.hidden = true;
const element = h("div.results", {}, title, summary, outcome, wall.element, update);

let asking = new AbortController();
let shown = { query: null, order: null };

/** Which file it is, is all the answer to a trace, so sources always have their names. */
function showNames(areWanted = names.ariaPressed === "true") {
  names.ariaPressed = areWanted;
  names.hidden = shown.order === "sources";
  wall.element.classList.toggle("has-names", areWanted || names.hidden);
  store("names", areWanted);
}

const names = button(
  ".quiet.small",
  () => showNames(names.ariaPressed !== "true"),
  icon("text"),
  "Names",
);
names.title = "Show each picture’s name, size and stars";
showNames(Boolean(recalled("names")));

const isTraceable = ({ parts, examples, unlike, isFiltered }) =>
  parts.length === 1 &&
  examples.length === 1 &&
  !examples[0].region &&
  !unlike.length &&
  !isFiltered;

function orderOf({ order }, query) {
  if (order === "sources" && isTraceable(query)) return order;
  if (query.parts.length) return "nearest";
  if (query.isIncomplete) return null;
  if (query.isFiltered) return "newest";
  return ["newest", "selected"].includes(order) ? order : "random";
}

/** As they are when the wall is shown, so that one that is unticked can be ticked again. */
function selectionLoader(signal) {
  const ids = [...selected.keys()];
  return async (offset, n) => {
    const asked = { pictures: ids.slice(offset, offset + n) };
    const { pictures } = await api.ask("entries", asked, signal);
    dropGone(asked.pictures.filter((_, index) => !pictures[index]));
    return {
      pictures: pictures.filter(Boolean),
      next: offset + n < ids.length ? offset + n : null,
    };
  };
}

/** A source's `region` is drawn on it, and must not crop it as an example's does. */
async function sourcesOf({ id }, signal) {
  const { sources } = await api.get(`pictures/${id}/sources`, {}, signal);
  return {
    pictures: sources.map(({ region, ...file }) => ({ ...file, traced: region })),
    next: null,
  };
}

const monthOf = ({ captured }) => (captured ? month(captured) : "No date");

/** The function that loads a page, as `{ pictures, next }` and what else the server says. */
function loaderFor(order, query, seed, signal) {
  if (order === "selected") return selectionLoader(signal);
  return async (offset, wanted) => {
    const n = Math.min(wanted, MOST_RESULTS - offset);
    if (order === "random") return api.get("random", { n, offset, seed }, signal);
    if (order === "newest") return api.ask("list", { ...query.filter, n: wanted, offset }, signal);
    if (order === "sources") return sourcesOf(query.examples[0], signal);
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
  shown = { query, order, load, page, count: library.status.pictures };
  title.textContent =
    describeQuery(query) || (order === "selected" ? "Your selection" : "Your pictures");
  document.title = `${title.textContent} · cisbop`;
  update.hidden = true;
  showNames();
  drawSummary(order, page, state);
  const isEmpty = order && !page.pictures.length;
  fill(outcome, unusedParts(query), isEmpty && nothingFound(order, query, page.error));
  const { focused } = wall;
  wall.show(page, load, {
    glide: how.glide || how.keepPlace,
    headingOf: order === "newest" && monthOf,
  });
  await wall.scrollTo(how.scroll);
  // Only its hit can say why a picture is here.
  const isOpenHit = order === "nearest" && /^\d{1,15}$/.test(state.open);
  if (isOpenHit && !asExample({ id: Number(state.open) })) await wall.reach(Number(state.open));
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
      nearest: () => [
        "Nearest first.",
        aimSwitch(shown.query),
        isTraceable(shown.query) &&
          link({ like: state.like, order: "sources" }, "source", "Find its original"),
        remember,
      ],
      sources: () => [
        page.pictures.length > 0 &&
          `${counted(page.pictures.length, "source")}, the best file first. The box is the part that your picture shows.`,
        link({ like: state.like }, "grid", "Find pictures like it"),
      ],
      selected: () => ["Your selection, in the order of ticking."],
      newest: () => [
        `${counted(page.total ?? 0, "picture")}, newest first.`,
        shown.query.isFiltered ? remember : shuffle,
      ],
      random: () => [
        [
          `${counted(library.status.pictures, "picture")}.`,
          h("span.wide-only", {}, " Click one to find those that look like it."),
        ],
        unreadableFiles(),
        link({ order: "newest" }, "calendar", "Newest first"),
        shuffle,
      ],
    }[order]?.() ?? [];
  summary.hidden = !order || Boolean(page.error);
  keepingFocus(summary, () => fill(summary, h("p", {}, sentence, leftOut(page)), tools, names));
}

/** What an example's likeness means, in a library that has a model. */
function aimSwitch({ examples, cues = "" }) {
  const choices = examples.length ? aims() : [];
  const onChoice = (value) => route.change({ cues: value }, { glide: true });
  return choices.length > 0 && segments("aim", "Find the same", choices, cues, onChoice);
}

function nothingFound(order, { isFiltered }, error) {
  const unfilter = () => route.change({ where: [], under: [] });
  const lift = isFiltered && button("", unfilter, "Remove the filter");
  if (error) {
    const restart = h("a.button", { href: "?" }, "Start again");
    const buttons = h("div", {}, button("", route.refresh, "Try again"), lift || restart);
    return emptyState("alert", "This search cannot run", says(capitalised(error.message)), buttons);
  }
  if (order === "sources") {
    return emptyState(
      "source",
      "No original was found",
      says("It was not made from any of the likely pictures in this library."),
    );
  }
  if (order === "selected") {
    return emptyState("check", "Nothing is selected", says("Tick pictures in any search or list."));
  }
  const why = isFiltered ? "No picture passes this filter." : "There is no other picture yet.";
  return emptyState("search", "Nothing to show", says(why), lift);
}

/** Whether the wall would now begin with other pictures than those that are left on it. */
async function hasNewOrder({ load, page }) {
  const { pictures } = await load(0, picturesFor(0));
  const onWall = new Set(
    wall.pictures.flatMap((each) => [each, ...each.copies]).map(({ id }) => id),
  );
  const before = page.pictures.filter(({ id }) => onWall.has(id)).slice(0, picturesFor(0));
  return (
    before.some(({ id }, index) => id !== pictures[index]?.id) ||
    (page.next === null && pictures.length > before.length)
  );
}

/** Random pictures go on at the end. A sorted wall would shift, so it waits to be asked. */
async function onLibraryChange() {
  const own = shown;
  const { query, order, count } = own;
  const { signal } = asking;
  await wall.refresh().catch(() => {});
  if (signal.aborted || own !== shown || !query || ["selected", "sources"].includes(order)) return;
  if (order === "random") {
    drawSummary(order, {}, route.current());
    wall.takeInNewPictures();
  } else if (!wall.pictures.length || (query.lacksWords && library.offers.words.ready)) {
    route.go(route.current(), { keepPlace: true, keepPanel: true, keepTyped: true });
  } else if (update.hidden) {
    const isBehind = library.status.pictures > count || (await hasNewOrder(own).catch(() => false));
    if (own === shown) update.hidden = !isBehind;
  }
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
    return {
      get pictures() {
        return wall.pictures;
      },
      query: shown.query,
      onNearEnd,
      onClose,
    };
  },
};
