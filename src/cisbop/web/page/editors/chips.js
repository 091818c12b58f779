// The search as a row of chips, one for each part, followed by buttons that add more.

import { button, byId, fill, h, icon, iconButton, keepingFocus } from "../dom.js";
import { nameOf, splitLocation } from "../format.js";
import { paletteBar, thumbnail } from "../pictures/preview.js";
import { describeCondition } from "../query/conditions.js";
import { aims, presetNamed } from "../query/cues.js";
import { withoutExample } from "../query/examples.js";
import { readPalette } from "../query/palette.js";
import { drawSketch, readSketch } from "../query/sketch.js";
import * as route from "../route.js";
import { choose } from "../uploads.js";
import { focusSearchBox } from "./search-box.js";

/** More examples than this on one side share a chip. */
const MOST_APART = 3;
const row = byId("query");

// A chip has a `caption`, a `text` and perhaps a `picture`. `panel` edits its part, and
// `without()` gives the fields that remove it. One that `isIdle` takes no part in the search.

function wordsChip({ text, lacksWords }) {
  const without = () => ({ text: null });
  return text && { caption: "Words", text, isIdle: lacksWords, without };
}

function exampleChips(query, side, caption, captionOfMany) {
  const examples = query[side];
  const isUnused = side === "unlike" && !query.parts.length;
  const chip = (example) => ({
    caption: example.region ? `${caption} part of` : caption,
    text: example.gone && !example.name ? "a missing picture" : nameOf(example),
    picture: thumbnail(example),
    panel: "pictures",
    isIdle: isUnused || Boolean(example.gone),
    without: () => withoutExample(route.current(), example.id),
  });
  if (examples.length <= MOST_APART) return examples.map(chip);
  return {
    caption: captionOfMany,
    text: `${examples.length} pictures`,
    picture: h(
      "span.pile",
      {},
      examples.slice(-MOST_APART).map((example) => thumbnail(example)),
    ),
    panel: "pictures",
    isIdle: isUnused,
    without: () => ({ [side]: [] }),
  };
}

function likeChips(query) {
  const isAny = query.match === "any";
  const chips = [exampleChips(query, "like", "Like", `Like ${isAny ? "any" : "all"} of`)].flat();
  const joined = ({ caption, ...chip }) => ({
    ...chip,
    caption: `${isAny ? "or" : "and"} ${caption.toLowerCase()}`,
  });
  return chips.map((chip, index) => (index ? joined(chip) : chip));
}

function paletteChip({ palette }) {
  const colours = readPalette(palette);
  const chip = { caption: "Colours", panel: "colours", without: () => ({ palette: null }) };
  return palette && { ...chip, text: colours.length ? paletteBar(colours) : palette };
}

function sketchChip({ sketch, parts }) {
  const chip = { caption: "Sketch", text: "in this layout", panel: "sketch" };
  const picture = h("span.thumbnail", {}, drawSketch(readSketch(sketch)));
  return parts.includes("sketch") && { ...chip, picture, without: () => ({ sketch: null }) };
}

function filterChips(query) {
  const chip = (field, value, [caption, text]) => ({
    caption,
    text,
    title: value,
    panel: "filter",
    without: () => ({ [field]: query[field].filter((other) => other !== value) }),
  });
  return [
    ...query.where.map((condition) => chip("where", condition, describeCondition(condition))),
    ...query.under.map((folder) =>
      chip("under", folder, ["In", splitLocation(folder)[1] || folder]),
    ),
  ];
}

/** Weights that cannot affect this search stay in the URL for a later one, unseen. */
function weightsChip(query) {
  const [cues, weights] = [query.usesCues && query.cues, query.parts.length > 1 && query.weights];
  const name = aims().find(({ value }) => value === cues)?.label ?? presetNamed(cues)?.title;
  const text = (!weights && name) || "your own mix";
  const without = () => ({ cues: null, weights: null });
  return (cues || weights) && { caption: "Weights", text, panel: "weights", without };
}

const chipsOf = (query) =>
  [
    wordsChip(query),
    likeChips(query),
    exampleChips(query, "unlike", "Less like", "Less like"),
    paletteChip(query),
    sketchChip(query),
    filterChips(query),
    weightsChip(query),
  ]
    .flat()
    .filter(Boolean);

const wordsOf = ({ caption, text }) => (typeof text === "string" ? `${caption} ${text}` : caption);

/** A search in words, such as "Like hats.png, Taken 2019". Empty if it has no parts. */
export const describeQuery = (query) => chipsOf(query).map(wordsOf).join(", ");

/** The attributes of a button that opens a panel, or closes it if it is the `open` one. */
const opener = (panel, open) => ({
  type: "button",
  "data-panel": panel,
  "aria-expanded": panel === open,
  onclick: () => route.showPanel(panel === open ? null : panel),
});

function drawChip(chip, open) {
  const { caption, text, title, picture, panel, isIdle, without } = chip;
  const edit = panel ? opener(panel, open) : { type: "button", onclick: focusSearchBox };
  const label = h("span.label", {}, h("small", {}, caption), h("span", {}, text));
  return h(
    isIdle ? "li.part.is-idle" : "li.part",
    {},
    h("button.bare", { ...edit, title, "aria-label": wordsOf(chip) }, picture, label),
    iconButton("close", `Remove: ${wordsOf(chip)}`, () => route.change(without())),
  );
}

function adders(query, open) {
  const adder = (panel, name, text) =>
    h(
      "button.button.quiet",
      { title: text, ...opener(panel, open) },
      icon(name),
      h("span", {}, text),
    );
  const picture = button(".quiet", choose, icon("picture"), h("span", {}, "Picture"));
  picture.title = "Choose a file, or drop or paste one anywhere";
  const canWeigh = query.usesCues || query.parts.length > 1;
  return h(
    "li.adders",
    { "aria-label": "Add to the search" },
    picture,
    !query.palette && adder("colours", "drop", "Colours"),
    !query.parts.includes("sketch") && adder("sketch", "brush", "Sketch"),
    adder("filter", "filter", "Filter"),
    canWeigh && !weightsChip(query) && adder("weights", "sliders", "Weights"),
  );
}

/** `open` names the panel that is open. Without a query the row is hidden. */
export function drawChips(query, open) {
  row.hidden = !query;
  if (!query) return;
  const chips = chipsOf(query).map((chip) => drawChip(chip, open));
  keepingFocus(row, () => fill(row, chips, adders(query, open)));
}
