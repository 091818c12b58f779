// Random pictures, or the results of a search beside the panel that shapes it.

import * as api from "../api.js";
import { button, emptyState, fill, h, icon, iconButton, keepingFocus } from "../dom.js";
import { capitalised, counted, nameOf, splitLocation } from "../format.js";
import { choose } from "../intake.js";
import { notify } from "../notices.js";
import { board, drawBoard, fetchExamples } from "../parts/board.js";
import { drawMixer, mixer } from "../parts/mixer.js";
import { drawPicker, paletteBar, picker, readPalette, shelf } from "../parts/picker.js";
import { PAGE, Wall } from "../parts/wall.js";
import { image } from "../pictures/preview.js";
import * as route from "../route.js";

const MOST_RESULTS = 10_000;
const WALLS_REMEMBERED = 20;

const wall = new Wall(({ status, message }) => status && notify("more", "problem", message, 8));
const heading = h("header.heading");
const outcome = h("div");
const done = button(".primary.phone-only", () => setPanelOpen(false), "Show the pictures");
const recallLinks = [".wide-only", ".phone-only"].map((where) => {
  const title = "Close in on a picture that you remember, starting from this search";
  return h(`a.button.quiet${where}`, { title }, icon("target"), "Find one I remember");
});
const sections = [board, picker, mixer, recallLinks[1], done];
const panel = h("aside.panel", { "aria-label": "Search" }, sections);
const results = h("div.results", {}, heading, outcome, wall.element);
const element = h("div.explore", {}, panel, results);

/** Walls that were left, by URL, so that going back finds the same place. */
const visited = new Map();
let shownUrl = null;
let asking = new AbortController();
let examples = [];

const isSearch = ({ like, palette }) => like.length > 0 || Boolean(palette);

function setPanelOpen(isOpen) {
  element.classList.toggle("is-adjusting", isOpen);
}

/** The function that loads this state's pages. */
function loaderFor(state) {
  const { like, unlike, match, palette, cues, under, seed } = state;
  return async (offset, wanted, signal) => {
    const n = Math.min(wanted, MOST_RESULTS - offset);
    if (!isSearch(state)) return api.get("random", { n, offset, seed }, signal);
    const query = { like, unlike, match, palette, cues, under, copies: true };
    const { hits, ...rest } = await api.post("search", { ...query, n, offset }, signal);
    return { pictures: hits, ...rest };
  };
}

async function show(given, how) {
  const state = isSearch(given)
    ? { ...given, seed: undefined }
    : { ...given, unlike: [], seed: given.seed ?? route.newSeed() };
  route.note(state);
  const hasPanel = isSearch(state) || state.view === "colours";
  if (!how.fromPanel) setPanelOpen(hasPanel && (!isSearch(state) || isAdjusting()));
  asking = new AbortController();
  const { signal } = asking;
  const [url, load] = [location.search, loaderFor(state)];
  const earlier = how.isReturn && visited.get(url);
  const n = how.keepPlace ? Math.min(Math.max(wall.pictures.length, PAGE), 10 * PAGE) : PAGE;
  results.ariaBusy = true;
  const [page, found] = await Promise.all([
    earlier
      ? earlier.page
      : load(0, n, signal).catch((error) => ({ pictures: [], next: null, error })),
    how.fromPanel ? examples : Promise.all([state.like, state.unlike].map(fetchExamples)),
  ]);
  if (signal.aborted) return;
  examples = found;
  panel.hidden = !hasPanel;
  if (!how.fromPanel) {
    drawBoard(state, ...examples);
    drawPicker(state);
    drawMixer(state);
  }
  drawHeading(state, examples[0] ?? [], page.lacking);
  fill(outcome, !page.pictures.length && nothingFound(state, page.error));
  const place = how.keepPlace ? scrollY : (earlier?.scroll ?? 0);
  wall.show(page, load, { glide: how.fromPanel || how.keepPlace || how.glide });
  scrollTo(0, place);
  results.ariaBusy = false;
  // A search by an upload is always asked anew, since the upload may have expired meanwhile.
  shownUrl = page.error || ![...state.like, ...state.unlike].every(Number.isInteger) ? null : url;
}

const isAdjusting = () => element.classList.contains("is-adjusting");

function leave() {
  asking.abort();
  wall.stop();
  if (!shownUrl) return;
  visited.delete(shownUrl);
  visited.set(shownUrl, { page: wall.page, scroll: scrollY });
  if (visited.size > WALLS_REMEMBERED) visited.delete(visited.keys().next().value);
  shownUrl = null;
}

function titleOf({ view, match, palette }, like) {
  if (like.length && palette) return `${titleOf({ match }, like)}, in these colours`;
  if (like.length === 2) return match === "any" ? "Like either picture" : "Like both pictures";
  if (like.length > 2) return `Like ${match === "any" ? "any of" : "all"} ${like.length} pictures`;
  if (like[0]?.gone === "Gone") return "Like a missing picture";
  if (like.length) return `Like ${nameOf(like[0])}`;
  if (palette) return "In these colours";
  return view === "colours" ? "Search by colour" : "Start from any picture";
}

function drawHeading(state, like, lacking) {
  const title = titleOf(state, like);
  document.title = `${title} · cisbop`;
  const recall = route.searchFor({ view: "remember", like: state.like, palette: state.palette });
  for (const link of recallLinks) link.href = route.href(recall);
  heading.classList.toggle("is-search", !panel.hidden);
  const adjust = button(".phone-only", () => setPanelOpen(true), icon("sliders"), "Adjust");
  const parts = isSearch(state) ? searchHeading(state, like, lacking) : browseHeading(state);
  const text = h("div.titles", {}, h("h1", {}, title), parts.note && h("p", {}, parts.note));
  keepingFocus(heading, () =>
    fill(heading, parts.cover, text, parts.tools, !panel.hidden && adjust),
  );
}

function browseHeading({ view }) {
  const shuffle = () => route.go({ view, seed: route.newSeed() });
  const byColour = (hex) => route.go({ view: "colours", palette: hex.slice(1) });
  const dots = h(
    "div.dots",
    { role: "group", "aria-label": "Search by colour" },
    shelf(byColour, 8, 15),
  );
  if (view === "colours") return { note: "Pick a colour, or click the strip under any picture." };
  return {
    note: "Pick one to see those that look like it, or bring your own.",
    tools: [dots, button("", shuffle, icon("shuffle"), "Shuffle")],
  };
}

function searchHeading(state, like, lacking) {
  const { palette, under } = state;
  const [first] = like.filter(({ gone }) => !gone);
  const anywhere = () => route.change({ under: undefined });
  return {
    cover: h(
      "div.cover.phone-only",
      {},
      first ? image(first, 60) : paletteBar(readPalette(palette)),
    ),
    note: lacking > 0 && `${counted(lacking, "picture")} left out until indexing reaches them.`,
    tools: [
      under &&
        h(
          "span.tag",
          { title: under },
          h("span", {}, `Only in ${splitLocation(under)[1] || under}`),
          iconButton("close", "Search all folders", anywhere),
        ),
      recallLinks[0],
    ],
  };
}

function nothingFound(state, error) {
  const says = (text) => h("p", {}, text);
  const restart = h("a.button", { href: "?" }, "Start again");
  if (error?.status === 410) {
    const [like, unlike] = examples.map((some) =>
      some.filter(({ gone }) => !gone).map(({ id }) => id),
    );
    const again = button(".primary", () => choose({ ...state, like, unlike }), "Choose it again");
    const why = says("The server remembers your own pictures for a while only.");
    return emptyState("alert", "This upload has expired", why, h("div", {}, again, restart));
  }
  if (error?.status === 0) {
    const why = says("The pictures will be back as soon as it is.");
    return emptyState("alert", "The server is not answering", why);
  }
  if (error)
    return emptyState("alert", "This search cannot run", says(capitalised(error.message)), restart);
  const where = state.under ? `in ${state.under}` : "in the library";
  return emptyState("search", "Nothing to show", says(`There is no other picture ${where}.`));
}

export const explore = {
  element,
  show,
  leave,
  isWanting: () =>
    !results.matches("[aria-busy=true]") && wall.pictures.length < PAGE && wall.next === null,
};
