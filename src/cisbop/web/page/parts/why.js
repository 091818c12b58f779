// Why a picture was found: what each cue adds to its score, and the picture beside the example.

import * as api from "../api.js";
import { fill, h, keepingFocus } from "../dom.js";
import { capitalised, listed, nameOf, signed } from "../format.js";
import { cueOf } from "../library.js";
import { fitted, image, strip } from "../pictures/preview.js";
import * as route from "../route.js";
import { fetchExamples } from "./board.js";
import { colourChart, spectrumChart } from "./charts.js";
import { paletteBar, readPalette } from "./picker.js";

/** A z-value counts standard deviations from the average picture, and lower is nearer. */
const VERDICTS = [
  [-2, "very alike"],
  [-1, "alike"],
  [-0.3, "a little alike"],
  [0.3, "no nearer than most"],
  [Infinity, "different"],
];
const verdict = (z) => VERDICTS.find(([limit]) => z < limit)[1];

/** The parts of a hit's score, the most helpful first. */
function parts(hit) {
  const found = Object.entries(hit.cues).map(([label, { distance, z, weight }]) => ({
    ...cueOf(label),
    words: verdict(z),
    figures: `${label} · distance ${distance.toFixed(2)} · z ${signed(z, 1)}`,
    help: -weight * z,
  }));
  const push = hit.score + found.reduce((sum, { help }) => sum + help, 0);
  if (push > 0.005) {
    const figures = `adds ${push.toFixed(2)} to the score`;
    found.push({ title: "what you rejected", words: "somewhat like it", figures, help: -push });
  }
  return found.sort((a, b) => b.help - a.help);
}

function summary(found) {
  const titles = (some) => listed(some.slice(0, 2).map(({ title }) => title));
  const alike = found.filter(({ help }) => help > found[0].help / 2 && help > 0);
  const against = found.filter(({ words }) => words === "different").reverse();
  if (!alike.length) return "No more alike than most pictures.";
  const lead = found.length > 1 ? "Alike mostly in" : "Alike in";
  return `${lead} ${titles(alike)}${against.length ? `, but not in ${titles(against)}` : ""}.`;
}

export function reasons(hit) {
  const found = parts(hit);
  const sizes = found.map(({ help }) => Math.abs(help));
  const whole = sizes.reduce((sum, size) => sum + size) || 1;
  const row = ({ title, meaning = "", words, figures, help }) =>
    h(
      help < 0 ? "li.is-against" : "li",
      { title: capitalised(meaning) },
      h("span", {}, h("b", {}, capitalised(title)), ` ${words}`),
      h("span.amount", {}, `${signed((100 * help) / whole, 0)}%`),
      h("span.meter", { style: { "--filled": `${(100 * Math.abs(help)) / Math.max(...sizes)}%` } }),
      h("small", {}, figures),
    );
  const figure = (value, label) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  return [
    h("p.summary", {}, summary(found)),
    h(
      "dl.figures",
      {},
      figure(String(hit.rank), "rank"),
      figure(signed(hit.score, 2), "score"),
      hit.colours_shared !== null && figure(`${Math.round(hit.colours_shared)}%`, "colours shared"),
    ),
    h(
      "section",
      {},
      h("h3", {}, "Share of the score"),
      h("ul.reasons", {}, found.map(row)),
      h("p.hint", {}, "A lower score is nearer, and 0 is an average picture."),
    ),
  ];
}

const stage = h("div.stage.comparison");
let compared = null;
let chosenExample = null;

/** The example and the hit side by side, each over its charts. */
export function comparison(hit) {
  const { like, palette } = route.current();
  compared = hit;
  // From one result to the next, the last comparison stays until the new one is ready.
  if (!stage.isConnected) stage.replaceChildren();
  const draw = async (examples) => {
    const example = examples.find(({ id }) => id === chosenExample) ?? examples[0];
    const chartsOf = (picture) => api.get(`pictures/${picture.id}/charts`).catch(() => null);
    const charts = await Promise.all([example && chartsOf(example), chartsOf(hit)]);
    if (compared !== hit) return;
    const choose = ({ id }) => {
      chosenExample = id;
      draw(examples);
    };
    const others = examples.length > 1 && exampleChoice(examples, example, choose);
    const left = example
      ? column("Your example", example, charts[0], charts, others)
      : h("figure", {}, h("figcaption", {}, "Your colours"), paletteBar(readPalette(palette)));
    keepingFocus(stage, () => fill(stage, left, column("This result", hit, charts[1], charts)));
  };
  fetchExamples(like).then((examples) => draw(examples.filter(({ gone }) => !gone)));
  return stage;
}

function exampleChoice(examples, chosen, choose) {
  const thumbnail = (example) => {
    const state = { "aria-pressed": example === chosen, onclick: () => choose(example) };
    return h("button.bare", { type: "button", ...state }, image(example, 40));
  };
  return h("span.choice", {}, examples.map(thumbnail));
}

function column(caption, picture, own, both, extra) {
  // One grey scale serves both spectra, so that a difference in contrast shows.
  const energies = both.flatMap((charts) => charts?.spectrum.slice(1).flat() ?? []);
  const chart = (drawing, title, note) =>
    h("div", {}, drawing, h("p", {}, h("b", {}, title), h("small", {}, note)));
  return h(
    "figure",
    { "aria-label": `${caption}: ${nameOf(picture)}` },
    h("figcaption", {}, caption, extra),
    fitted(picture, innerWidth / 2.5, strip(picture)),
    own &&
      h(
        "div.charts",
        {},
        chart(colourChart(own), "Colours", "vivid towards the rim"),
        chart(
          spectrumChart(own.spectrum, Math.min(...energies), Math.max(...energies)),
          "Pattern",
          "Fourier energy, fine towards the rim",
        ),
      ),
  );
}
