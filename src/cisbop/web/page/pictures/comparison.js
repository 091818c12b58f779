// A hit beside what was asked for, over a pair of charts for each cue that ranked it.

import * as api from "../api.js";
import { fill, h, hint, keepingFocus } from "../dom.js";
import { capitalised, nameOf } from "../format.js";
import { fittedPalette, readPalette } from "../query/palette.js";
import { drawSketch, readSketch } from "../query/sketch.js";
import { chartPair, layoutChart } from "./charts.js";
import { fitted, paletteBar, thumbnail } from "./preview.js";
import { termsOf } from "./why.js";

const chartsOf = ({ id, region }) =>
  api.get(`pictures/${id}/charts`, { region: region?.join() }).catch(() => null);

const sketchOf = ({ sketch }) => h("div.blank", {}, drawSketch(readSketch(sketch)));
const paletteOf = ({ palette }) => paletteBar(readPalette(fittedPalette(palette)));

export function comparison(hit, query) {
  const [pair, cards] = [h("div.pair"), h("div.cards")];
  const result = figure("This result", hit);
  let drawing = null;
  const draw = async (example) => {
    drawing = example;
    keepingFocus(pair, () => fill(pair, askedFor(query, example, draw), result));
    const charts = await Promise.all([example && chartsOf(example), chartsOf(hit)]);
    if (drawing !== example) return;
    // Two filters of one cue share its chart.
    const terms = Map.groupBy(termsOf(hit, query), ({ part, name }) => `${part} ${name}`);
    fill(
      cards,
      [...terms.values()].map(([term]) => card(term, hit, query, charts)),
    );
  };
  draw(query.examples[hit.example ?? 0]);
  return h("div.stage.comparison", {}, pair, cards);
}

function figure(caption, picture, choice) {
  const label = { "aria-label": `${caption}: ${nameOf(picture)}` };
  return h(
    "figure",
    label,
    h("figcaption", {}, caption, choice),
    fitted(picture, innerWidth / 2.5),
  );
}

/** The example, or else another part. With "like any", the figures belong to one example alone. */
function askedFor(query, example, onChoice) {
  const { examples, match, parts, text } = query;
  if (examples.length === 1)
    return figure(example.region ? "Your region" : "Your example", example);
  if (example && match === "any") return figure("The example that it matched", example);
  if (example) return figure("Your example", example, exampleChoice(examples, example, onChoice));
  const [caption, shown] = {
    words: () => ["Your words", h("blockquote", {}, `“${text}”`)],
    palette: () => ["Your colours", paletteOf(query)],
    sketch: () => ["Your sketch", sketchOf(query)],
  }[parts[0]]();
  return h("figure", {}, h("figcaption", {}, caption), h("div.asked", {}, shown));
}

function exampleChoice(examples, chosen, onChoice) {
  const choice = (example) => {
    const state = { "aria-pressed": example === chosen, onclick: () => onChoice(example) };
    return h("button.bare", { type: "button", ...state }, thumbnail(example));
  };
  return h("span.choice", {}, examples.map(choice));
}

/** One term's two charts. A model's vectors mean nothing number by number, and have none. */
function card({ part, name, title, meaning }, hit, query, [ofExample, ofHit]) {
  const pair = {
    examples: () => ofExample && ofHit && chartPair(name, ofExample, ofHit),
    palette: () => hit.palette && [paletteOf(query), paletteBar(hit.palette)],
    sketch: () => ofHit?.layout && [sketchOf(query), layoutChart(ofHit.layout)],
  }[part]?.();
  const sides = [part === "examples" ? "Example" : "Yours", "Result"].map((side) =>
    h("b", {}, side),
  );
  const heading = h("h3", {}, capitalised(title));
  const label = { "aria-label": `Charts of ${title}` };
  return (
    pair &&
    h(
      "section.card",
      label,
      heading,
      hint(capitalised(meaning ?? "")),
      h("div.charts", {}, sides, pair),
    )
  );
}
