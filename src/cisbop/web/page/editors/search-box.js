// The search box. Words become a part of the search, and years and conditions its filter.
// Other filters that the words may mean are offered below it.

import { byId, fill, h, hint, icon } from "../dom.js";
import { grouped } from "../format.js";
import { facets, library } from "../library.js";
import { isAddingModels, modelsOffer } from "../models.js";
import {
  describeCondition,
  readCondition,
  readTyped,
  withChoice,
  withTyped,
} from "../query/conditions.js";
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
export function drawSearchBox({ text = "" }, { keepTyped }) {
  if (text !== shownText || !(keepTyped || document.activeElement === box)) box.value = text;
  shownText = text;
}

let offered = null;

/** Say what the box can do, which changes when the models are added. */
export function drawOffer() {
  const { ready } = library.offers.words;
  box.placeholder = ready ? "Describe a picture" : "Search your pictures";
  const now = `${ready} ${isAddingModels()}`;
  if (now !== offered && !suggestions.hidden) suggest();
  offered = now;
}

/** Change the filter. Words that wait in the box join the search, or else stay where they are. */
export async function changeFilter(fields) {
  const typed = box.value.trim();
  if (!typed || typed === shownText || !library.offers.words.ready) {
    return route.change(fields, { keepTyped: true });
  }
  // What is chosen now overrules what was typed for the same field.
  const { where: before } = route.current();
  const { where: after = before } = fields;
  const { where, ...words } = await fieldsOf(
    typed,
    after.filter((each) => before.includes(each)),
  );
  route.change({
    ...fields,
    ...words,
    where: withTyped(
      where,
      after.filter((each) => !before.includes(each)),
    ),
  });
}

/** The fields that typed text changes. A filter alone leaves the search's words as they are. */
async function fieldsOf(typed, where = route.current().where) {
  const { text, conditions } = readTyped(typed, await facets());
  return { where: withTyped(where, conditions), ...((text || !typed) && { text }) };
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

/** What Enter would do comes first. The last word may begin a filter, and then the rest stay words. */
async function rowsFor(typed) {
  const { ready } = library.offers.words;
  const { text, conditions } = readTyped(typed, await facets());
  const asWords = (caption) => ready && suggestion("search", caption, typed, null, { text: typed });
  if (conditions.length) {
    const filter = conditions.map((each) => describeCondition(each).join(" ")).join(", ");
    const row = text
      ? ["search", "Pictures of", `${text} · ${filter}`]
      : ["filter", "Only", filter];
    return [suggestion(...row, null, await fieldsOf(typed)), asWords("All as words:")];
  }
  const offer = ({ condition, count, where }, words) =>
    suggestion("filter", ...describeCondition(condition), count, { where, ...words });
  const [, words, last] = /^(.+)\s(\S{2,})$/.exec(typed) ?? [];
  const afterWords = ready && last ? await filtersFor(last) : [];
  return [
    asWords("Pictures of"),
    afterWords.filter(({ count }) => count).map((filter) => offer(filter, { text: words })),
    (await filtersFor(typed)).map((filter) => offer(filter)),
  ];
}

async function suggest() {
  if (!library.offers) return;
  const typed = box.value.trim();
  const rows = typed && (await rowsFor(typed));
  if (typed !== box.value.trim() || !form.contains(document.activeElement)) return;
  const advice = "Say what the picture shows, best in English. Add a year, or rating>=4.";
  const footer = library.offers.words.ready ? hint(advice) : modelsOffer();
  if (suggestions.contains(document.activeElement)) box.focus();
  fill(suggestions, rows, h("footer", {}, footer));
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

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (library.offers) submit(await fieldsOf(box.value.trim()));
});
form.addEventListener("keydown", onKey);
form.addEventListener("focusout", ({ relatedTarget }) => {
  if (!form.contains(relatedTarget)) suggestions.hidden = true;
});
box.addEventListener("input", suggest);
box.addEventListener("click", suggest);
