// The library's copies in groups: spare, suggested, or in need of a look. Nothing here deletes.

import { button, h, says, segments } from "../dom.js";
import { counted, fileSize, grouped, nameOf } from "../format.js";
import { library } from "../library.js";
import * as route from "../route.js";
import { groupCard } from "./group_card.js";
import { leftOut, lookAgain, nothingFound, searchView } from "./group_search.js";
import { decide, movedFiles, setAside, unticked } from "./setting_aside.js";

const KINDS = { identical: "Identical", same: "Same picture", cropped: "Cropped" };
const VERDICTS = { spare: "Spare", suggested: "Suggested", review: "To review" };
const OFFERS = {
  spare: ["spare file", "spare files", "Each is proven to hold nothing that a kept file lacks."],
  smaller: ["smaller copy", "smaller copies", "Suggested: a larger file shows the same picture."],
  "saved again": [
    "copy that was saved again",
    "copies that were saved again",
    "Suggested: a better file of the same size shows the same picture.",
  ],
};

export const copies = searchView("duplicates", {
  noun: "copies",
  symbol: "copy",
  parameters: ({ kind }) => ({
    kind: Object.hasOwn(KINDS, kind) ? kind : null,
    verdict: Object.hasOwn(VERDICTS, kind) ? kind : null,
  }),
  invitation: (found) => [
    says("Identical files, the same picture at another size or quality, and crops of it."),
    says("cisbop says which are spare and which it suggests, and never deletes anything."),
    movedFiles(copies, found),
  ],
  findings,
});

function findings(found, { kind }) {
  const total = Object.values(found.counts).reduce((sum, count) => sum + count, 0);
  const notes = [movedFiles(copies, found), decisions(found), leftOut(found)];
  const none = "No local file is a copy of another.";
  if (!total) return [nothingFound(copies, found, "copies", none), notes];
  const counts = { ...found.counts, ...found.verdicts };
  const choices = Object.entries({ ...VERDICTS, ...KINDS }).map(([value, title]) => ({
    value,
    label: [title, h("span.muted", {}, grouped(counts[value] ?? 0))],
    disabled: !counts[value] && value !== kind,
  }));
  const chosen = choices.some(({ value }) => value === kind) ? kind : "";
  const title = h("h1", {}, `${counted(total, "group")} of copies`);
  const titles = h("div.titles", {}, title, says("Those that win the most space come first."));
  const shown = found.groups.map((each) => group(each, found));
  const cards = shown.map((each) => groupCard(copies, each, found.may_move));
  return [
    h("header.heading", {}, titles, lookAgain(copies, found)),
    segments("kind", "Groups to show", [{ value: "", label: "All" }, ...choices], chosen, (value) =>
      route.change({ kind: value }),
    ),
    h(
      "ul.offers",
      { "aria-label": "What can go together" },
      found.offers.map((each) => offer(each, shown, found.may_move)),
    ),
    notes,
    preference(found),
    h("ul.groups", { "aria-label": "Groups of copies" }, cards),
    !cards.length && h("p.note", {}, "No group of this kind is left."),
  ];
}

function offer({ reason, pictures: all, size }, shown, mayMove) {
  const [one, many, meaning] = OFFERS[reason];
  const pictures = unticked(all, shown);
  const accept = () => setAside(copies, { pictures, suggested: reason !== "spare" });
  const which = pictures.length < all.length ? `the ${grouped(pictures.length)} unticked` : "all";
  return h(
    "li",
    {},
    h(
      "div",
      {},
      h("h2", {}, `${counted(all.length, one, many)}, ${fileSize(size)}`),
      says(meaning),
    ),
    mayMove && pictures.length > 0 && button(".primary", accept, `Set ${which} aside`),
  );
}

function decisions({ decisions: count, may_decide: mayDecide }) {
  if (!count) return null;
  const clear = () => decide(copies, "clear", { pictures: null }, "Your decisions are forgotten.");
  const note = h("span", {}, "Your earlier decisions apply.");
  return h("p.note", {}, note, mayDecide && button(".small", clear, "Forget them"));
}

function preference({ backups, prefer, may_decide: mayDecide }) {
  if (!backups && !prefer.length) return null;
  const options = [...new Set([...library.status.sources.map((each) => each.location), ...prefer])];
  const onchange = ({ target }) => copies.look({ prefer: target.value ? [target.value] : [] });
  const chooser = h(
    "select",
    { onchange, disabled: !mayDecide },
    h("option", { value: "" }, "Keep both sides"),
    options.map((value) =>
      h("option", { value, selected: prefer.includes(value) }, `Keep the files in ${value}`),
    ),
  );
  return h("label.note", {}, h("span", {}, "Copies on another drive:"), chooser);
}

function group({ kind, why, pictures, spare, suggested, differences, alignments }, found) {
  const ids = pictures.map(({ id }) => id);
  const verdict = spare.length ? "Spare" : suggested.length ? "Suggested" : "Review";
  const size = pictures.slice(1).reduce((sum, picture) => sum + picture.size, 0);
  const notCopies = () => decide(copies, "not-copies", { pictures: ids }, "Marked as not copies.");
  const alwaysKeep = (picture) => () =>
    decide(copies, "keep", { picture: picture.id, group: ids }, `${nameOf(picture)} will be kept.`);
  const mayLead = found.may_decide && kind !== "cropped";
  return {
    title: KINDS[kind],
    subtitle: `${fileSize(size)} to win`,
    pictures,
    alignments,
    notes: differences.map((difference, at) => (at ? `${verdict}: ${difference}` : `Best: ${why}`)),
    holdsBack: () => verdict === "Review",
    advice: verdict !== "Review" && { suggested: verdict === "Suggested" },
    actions: found.may_decide && button(".small", notCopies, "Not copies"),
    fileAction: (picture, at) =>
      mayLead && at > 0 && button(".small.quiet", alwaysKeep(picture), "Always keep this one"),
  };
}
