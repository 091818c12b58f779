// What a search leaves out: parts that cannot be used just now, and pictures that cannot be judged.

import { button, fill, h, icon } from "../dom.js";
import { filtersFor } from "../editors/search-box.js";
import { counted, listed, nameOf } from "../format.js";
import { modelsOffer } from "../models.js";
import { describeCondition } from "../query/conditions.js";
import { withoutExample } from "../query/examples.js";
import * as route from "../route.js";
import { choose } from "../uploads.js";

const callout = (title, ...children) =>
  h("div.callout", {}, icon("alert"), h("div", {}, h("h2", {}, title), children));

/** A box for each kind of part that takes no part in the search, with what to do about it. */
export function unusedParts(query) {
  const gone = (how) => query.gone.filter((example) => example.gone === how);
  return [
    query.lacksWords && noWords(query.text),
    gone("expired").length > 0 && expired(gone("expired")),
    gone("missing").length > 0 && missing(gone("missing")),
    query.unlike.length > 0 && !query.parts.length && !query.isIncomplete && nothingToAdjust(),
  ];
}

function noWords(text) {
  const instead = h("div.buttons");
  const offer = ({ condition, where }) =>
    button(
      ".small",
      () => route.change({ where, text: null }),
      describeCondition(condition).join(" "),
    );
  filtersFor(text).then((filters) => fill(instead, h("span", {}, "Or try:"), filters.map(offer)));
  return callout("This library cannot be searched by words yet", modelsOffer(), instead);
}

function remover(examples) {
  const without = (state, { id }) => withoutExample(state, id);
  const remove = () => route.change(examples.reduce(without, route.current()));
  return button(".small", remove, examples.length > 1 ? "Remove them" : "Remove it");
}

function expired(uploads) {
  const names = listed(uploads.map(nameOf));
  return callout(
    uploads.length > 1 ? "These uploads have expired" : "This upload has expired",
    h("p", {}, `The server no longer has ${names}. It keeps your own files for a while only.`),
    h("div.buttons", {}, button(".small.primary", choose, "Choose it again"), remover(uploads)),
  );
}

const missing = (examples) =>
  callout(
    `${examples.length > 1 ? `${examples.length} examples are` : "An example is"} not in the library`,
    h("p", {}, "It may have been deleted, or the link may be mistyped."),
    h("div.buttons", {}, remover(examples)),
  );

const nothingToAdjust = () =>
  callout(
    "“Less like” needs something to look for",
    h("p", {}, "Add words, a picture, colours or a sketch."),
  );

/** Sentences on the pictures that an answer left out. */
export const leftOut = ({ undated, lacking }) => [
  undated > 0 && ` Left out for having no date: ${counted(undated, "picture")}.`,
  lacking > 0 && ` Still to come, once indexed: ${counted(lacking, "picture")}.`,
];
