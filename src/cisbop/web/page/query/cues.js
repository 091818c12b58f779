// A choice of cues, written as for `--cues`: `cue[:filter][@metric][=weight],...`.

import { library, MODELS } from "../library.js";

const TERM = /^(\w+)(?::(\w+))?(?:@(\w+))?(?:\s*=(.+))?$/;
// Where a preset's heaviest cue stands on its slider, which leaves room to raise it.
const HEAVIEST = 60;

export const presetNamed = (name) => library.offers.presets.find((preset) => preset.name === name);

/** The choice between what a picture shows and how it looks, if the library has a model. */
export function aims() {
  const models = MODELS.filter((name) => library.offers.cues.some((cue) => cue.name === name));
  if (!models.length) return [];
  return [
    { value: models.join(), label: "Same subject" },
    { value: "", label: "Both" },
    { value: "look", label: "Same look" },
  ];
}

/** The leaves that the text names, with presets spelled out. */
function readLeaves(text, share = 1) {
  return text.split(",").flatMap((term) => {
    const [, name, filter = "", metric = "", weight = 1] = TERM.exec(term.trim()) ?? [];
    const inner = Object.entries(presetNamed(name)?.weights ?? {});
    if (!inner.length) return { name, filter, metric, weight: share * Number(weight) || 0 };
    return inner.flatMap(([label, part]) => readLeaves(label, share * weight * part));
  });
}

/** One cue's settings: one for each filter and metric that the leaves use it with, or else one. */
function settingsOf(cue, leaves) {
  const own = leaves.filter(({ name }) => name === cue.name);
  const alike = Map.groupBy(own, ({ filter, metric }) => `${filter}@${metric}`).values();
  const merged = [...alike].map((same) => ({
    ...same[0],
    cue,
    weight: same.reduce((sum, { weight }) => sum + weight, 0),
  }));
  return merged.length ? merged : { cue, filter: "", metric: "", weight: 0 };
}

/** Settings `{ cue, filter, metric, weight }` for all the library's cues, weighted from 0 to 100. */
export function readCues(text) {
  const leaves = readLeaves(text);
  const settings = library.offers.cues.flatMap((cue) => settingsOf(cue, leaves));
  const weights = settings.map(({ weight }) => weight);
  const most = Math.max(...weights);
  const isFromSliders = weights.every(Number.isInteger) && most > 10 && most <= 100;
  const scale = isFromSliders || !most ? 1 : HEAVIEST / most;
  return settings.map((setting) => ({ ...setting, weight: setting.weight * scale }));
}

export function writeCues(settings) {
  const term = ({ cue, filter, metric, weight }) =>
    `${cue.name}${filter && `:${filter}`}${metric && `@${metric}`}=${Number(weight.toFixed(1))}`;
  const isSet = ({ filter, metric, weight }) => weight || filter || metric;
  return settings.filter(isSet).map(term).join();
}
