// Frames that were taken within seconds and look alike, sharpest first.

import { h, says } from "../dom.js";
import { counted, moment } from "../format.js";
import { groupCard } from "./group_card.js";
import { leftOut, lookAgain, nothingFound, searchView } from "./group_search.js";
import { movedFiles } from "./setting_aside.js";

export const bursts = searchView("bursts", {
  noun: "bursts",
  symbol: "burst",
  parameters: () => ({}),
  invitation: () => [
    says("Frames that were taken within seconds and look alike, with the sharpest first."),
    says("Each frame is a picture of its own, so you pick the ones to keep."),
  ],
  findings,
});

function findings(found) {
  const notes = [movedFiles(bursts, found), leftOut(found)];
  if (!found.total) {
    const none = "No two files were taken within seconds and look alike.";
    return [nothingFound(bursts, found, "bursts", none), notes];
  }
  const note = says("Newest first, each with its sharpest frame first.");
  const titles = h("div.titles", {}, h("h1", {}, counted(found.total, "burst")), note);
  const cards = found.groups.map((each) => groupCard(bursts, burst(each), found.may_move));
  return [
    h("header.heading", {}, titles, lookAgain(bursts, found)),
    notes,
    h("ul.groups", { "aria-label": "Bursts" }, cards),
  ];
}

const burst = ({ pictures, sharpness }) => ({
  title: counted(pictures.length, "frame"),
  subtitle: moment(pictures[0].captured),
  pictures,
  holdsBack: ({ rating }) => rating > 0,
  notes: sharpness.map((share, at) => (at ? `${Math.round(100 * share)}% as sharp` : "Sharpest")),
});
