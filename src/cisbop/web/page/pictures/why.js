// Why a picture was found: what each part of the search, and each cue, adds to its score.

import { h, hint, section } from "../dom.js";
import { capitalised, listed, signed } from "../format.js";
import { cueOf } from "../library.js";
import { PART_TITLES } from "../query/query.js";

/** A z-value counts standard deviations from the average picture, and lower is nearer. */
const VERDICTS = [
  [-2, "very alike"],
  [-1, "alike"],
  [-0.3, "a little alike"],
  [0.3, "no nearer than most"],
  [Infinity, "different"],
];
const IN_A_SENTENCE = { words: "what it shows", palette: "its colours", sketch: "its layout" };

const verdictOn = (z) => VERDICTS.find(([limit]) => z < limit)[1];
const sum = (rows, value) => rows.reduce((total, row) => total + value(row), 0);
const byHelp = (a, b) => b.help - a.help;

/** The terms of a hit's score, the most helpful first. Each belongs to one `part` of the query. */
export function termsOf(hit, query) {
  const term = ([label, { distance, z, weight }]) => {
    const isPart = label !== "examples" && query.parts.includes(label);
    const names = isPart
      ? { name: label, title: PART_TITLES[label], phrase: IN_A_SENTENCE[label] }
      : cueOf(label);
    const figures = `${label} · distance ${distance.toFixed(2)} · z ${signed(z, 1)}`;
    const part = isPart ? label : "examples";
    return { ...names, part, weight, verdict: verdictOn(z), figures, help: -weight * z };
  };
  return Object.entries(hit.cues).map(term).sort(byHelp);
}

/** What the rejected pictures add to the score, which is all that the terms leave unexplained. */
function rejection(hit, terms) {
  const push = hit.score + sum(terms, ({ help }) => help);
  const figures = `adds ${push.toFixed(2)} to the score`;
  return push > 0.005
    ? [{ title: "Less like", verdict: "resembles one", figures, help: -push }]
    : [];
}

/** A row for each part. That of the examples holds their cues, unless it is the only part. */
function byPart(terms) {
  const cues = terms.filter(({ part }) => part === "examples");
  if (!cues.length || cues.length === terms.length) return terms;
  const help = sum(cues, (cue) => cue.help);
  const verdict = verdictOn(-help / sum(cues, ({ weight }) => weight));
  const examples = { title: PART_TITLES.examples, verdict, help, cues };
  return [examples, ...terms.filter((term) => !cues.includes(term))].sort(byHelp);
}

function summary(terms) {
  const titles = (some) => listed(some.slice(0, 2).map(({ phrase, title }) => phrase ?? title));
  const alike = terms.filter(({ help }) => help > terms[0].help / 2 && help > 0);
  const against = terms.filter(({ verdict }) => verdict === "different").reverse();
  if (!alike.length) return "No more alike than most pictures.";
  const lead = terms.length > 1 ? "Alike mostly in" : "Alike in";
  return `${lead} ${titles(alike)}${against.length ? `, but not in ${titles(against)}` : ""}.`;
}

export function reasons(hit, query) {
  const terms = termsOf(hit, query);
  const pushed = rejection(hit, terms);
  const rows = [...byPart(terms), ...pushed];
  const whole = sum([...terms, ...pushed], ({ help }) => Math.abs(help)) || 1;
  const longest = Math.max(...[...rows, ...terms].map(({ help }) => Math.abs(help)));
  const row = ({ title, meaning = "", verdict, figures, help, cues }) =>
    h(
      help < 0 ? "li.is-against" : "li",
      { title: capitalised(meaning) },
      h("span", {}, h("b", {}, capitalised(title)), ` ${verdict}`),
      h("span.amount", {}, `${signed((100 * help) / whole, 0)}%`),
      h("span.meter", { style: { "--filled": `${(100 * Math.abs(help)) / longest}%` } }),
      cues ? h("ul", {}, cues.map(row)) : h("small", {}, figures),
    );
  const figure = (value, label) => h("div", {}, h("dt", {}, label), h("dd", {}, value));
  const isMean = query.examples.length > 1 && query.match !== "any";
  return [
    h("p.summary", {}, summary(terms)),
    h(
      "dl.figures",
      {},
      figure(String(hit.rank), "rank"),
      figure(signed(hit.score, 2), "score"),
      hit.colours_shared !== null && figure(`${Math.round(hit.colours_shared)}%`, "colours shared"),
    ),
    section(
      "Share of the score",
      h("ul.reasons", {}, rows.map(row)),
      hint(
        "A lower score is nearer, and 0 is an average picture.",
        isMean && ` The figures are means over your ${query.examples.length} examples.`,
      ),
    ),
  ];
}
