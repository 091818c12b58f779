// The search box. Words become a part of the search, and matching filters are offered below it.

import { byId, fill, h, hint, icon } from "../dom.js";
import { grouped } from "../format.js";
import { facets, library } from "../library.js";
import { describeCondition, readCondition, withChoice } from "../query/conditions.js";
import * as route from "../route.js";

const MOST_SUGGESTIONS = 5;
const FACET_FIELDS = { years: "taken", keywords: "keyword", cameras: "camera", lenses: "lens" };

const form = byId("search");
const box = form.elements.text;
const suggestions = byId("suggestions");

export function focusSearchBox() {
  box.focus();
  box.select();
}

let shownText = "";

/** What is being typed stays, unless the search's own words have changed. */
export function drawSearchBox({ text = "" }) {
  if (text !== shownText || document.activeElement !== box) box.value = text;
  shownText = text;
  const isReady = library.offers.words.ready;
  box.placeholder = isReady ? "Describe a picture" : "Search your pictures";
}

/** What it takes to search a library by words, if it cannot be yet. */
export function wordsOffer() {
  const { cost, command } = library.offers.words;
  return [
    h("p", {}, `To search by what pictures show, run this once. It takes ${cost}.`),
    h("pre", {}, command),
    hint("The model understands English best."),
  ];
}

/** Filters that the text may mean, each as `{ condition, count, where }`. */
export async function filtersFor(text) {
  const { where } = route.current();
  const known = await facets();
  const added = (condition) => ({ condition, where: [...where, condition] });
  if (known.fields.includes(readCondition(text).field)) return [added(text)];
  const matches = Object.entries(FACET_FIELDS).flatMap(([facet, field]) =>
    known[facet]
      .filter(({ value }) => String(value).toLowerCase().includes(text.toLowerCase()))
      .map(({ value, count }) => ({
        condition: `${field}=${value}`,
        count,
        where: withChoice(where, field, value),
      })),
  );
  return [...matches.slice(0, MOST_SUGGESTIONS), added(`name~${text}`)];
}

function suggestion(name, caption, text, count, fields) {
  const onclick = () => submit(fields);
  const amount = count && h("span.amount", {}, grouped(count));
  const label = h("span", {}, h("span.muted", {}, caption), ` ${text}`);
  return h("button.bare.row", { type: "button", onclick }, icon(name), label, amount);
}

async function suggest() {
  if (!library.offers) return;
  const text = box.value.trim();
  const filters = text ? await filtersFor(text) : [];
  if (text !== box.value.trim() || !form.contains(document.activeElement)) return;
  const isReady = library.offers.words.ready;
  const advice = "Say what the picture shows. The model understands English best.";
  fill(
    suggestions,
    isReady && text && suggestion("search", "Pictures of", text, null, { text }),
    filters.map(({ condition, count, where }) =>
      suggestion("filter", ...describeCondition(condition), count, { where }),
    ),
    h("footer", {}, isReady ? hint(advice) : wordsOffer()),
  );
  suggestions.hidden = false;
}

function submit(fields) {
  suggestions.hidden = true;
  document.activeElement.blur();
  route.ask(fields, { focus: true });
}

function onKey(event) {
  const stops = [box, ...suggestions.querySelectorAll("button")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (suggestions.hidden || !(step || event.key === "Escape")) return;
  event.preventDefault();
  stops[step ? stops.indexOf(event.target) + step : 0]?.focus();
  suggestions.hidden = !step;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (library.offers) submit({ text: box.value.trim() });
});
form.addEventListener("keydown", onKey);
form.addEventListener("focusout", ({ relatedTarget }) => {
  if (!form.contains(relatedTarget)) suggestions.hidden = true;
});
box.addEventListener("input", suggest);
box.addEventListener("click", suggest);
