// Frames that were taken within seconds and look alike, sharpest first.

import { button, emptyState, h, icon } from "../dom.js";
import { counted, moment } from "../format.js";
import { leftOut, lookAgain, member, says, searchView } from "./group_search.js";
import { compare } from "./side_by_side.js";

export const bursts = searchView("bursts", {
  noun: "bursts",
  symbol: "burst",
  parameters: () => ({}),
  invitation: () => [
    says("Frames that were taken within seconds and look alike, with the sharpest first."),
    says("Each frame is a picture of its own, so none is ever called spare."),
  ],
  findings,
});

function findings(found) {
  const again = lookAgain(() => bursts.look());
  if (!found.total) {
    const none = says("No two files that could be read were taken within seconds and look alike.");
    return [emptyState("check", "No bursts", none, again), leftOut(found)];
  }
  const note = says(`Sharpest first, as of ${moment(found.finished)}.`);
  const titles = h("div.titles", {}, h("h1", {}, counted(found.total, "burst")), note);
  return [
    h("header.heading", {}, titles, again),
    leftOut(found),
    h("ul.groups", { "aria-label": "Bursts" }, found.groups.map(burst)),
  ];
}

function burst({ pictures, sharpness }) {
  const notes = sharpness.map((share, at) =>
    at ? `${Math.round(100 * share)}% as sharp` : "Sharpest",
  );
  const open = (at) => () => compare(pictures, notes, at);
  const verdict = (at) =>
    at ? h("p.verdict", {}, notes[at]) : h("p.verdict.is-kept", {}, icon("check"), notes[at]);
  const header = h(
    "header",
    {},
    h("h2", {}, counted(pictures.length, "frame")),
    h("span", {}, moment(pictures[0].captured)),
    h("div.group-actions", {}, button(".small", open(1), icon("expand"), "Compare")),
  );
  const frames = pictures.map((picture, at) => member(picture, open(at), verdict(at)));
  return h("li.group", {}, header, h("ul", {}, frames));
}
