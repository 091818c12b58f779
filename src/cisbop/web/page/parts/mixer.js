// Presets, and a slider for each cue. All of them come from /api/cues.

import { fill, h, keepingFocus, segments } from "../dom.js";
import { capitalised } from "../format.js";
import { library } from "../library.js";
import * as route from "../route.js";

const TERM = /^(\w+)(?::(\w+))?(?:@(\w+))?(?:\s*=(.+))?$/;
// Where a preset's heaviest cue stands on its slider, which leaves room to raise it.
const HEAVIEST = 60;

const presetNamed = (name) => library.offers.presets.find((preset) => preset.name === name);

/** The leaves of `cue[:filter][@metric][=weight],...`, with presets spelled out. */
function readLeaves(text, share = 1) {
  return text.split(",").flatMap((term) => {
    const [, name, filter = "", metric = "", weight = 1] = TERM.exec(term.trim()) ?? [];
    const inner = Object.entries(presetNamed(name)?.weights ?? {});
    if (!inner.length) return { name, filter, metric, weight: share * Number(weight) || 0 };
    return inner.flatMap(([label, part]) => readLeaves(label, share * weight * part));
  });
}

/** One setting for each of the library's cues, with weights from 0 to 100. */
function readMix(text) {
  const leaves = readLeaves(text);
  const weights = leaves.map(({ weight }) => weight);
  const isFromSliders = weights.every(Number.isInteger) && Math.max(...weights) > 10;
  const scale = isFromSliders && Math.max(...weights) <= 100 ? 1 : HEAVIEST / Math.max(...weights);
  return library.offers.cues.map((cue) => {
    const { filter = "", metric = "", weight = 0 } = leaves.find((l) => l.name === cue.name) ?? {};
    return { cue, filter, metric, weight: Math.round(weight * scale) || 0 };
  });
}

function writeMix(mix) {
  const term = ({ cue, filter, metric, weight }) =>
    `${cue.name}${filter && `:${filter}`}${metric && `@${metric}`}=${weight}`;
  const isSet = ({ filter, metric, weight }) => weight || filter || metric;
  return mix.filter(isSet).map(term).join();
}

export const mixer = h("section.mixer", { "aria-label": "Cues" });
const advanced = h("details.advanced");

export function drawMixer(state) {
  const chosen = state.cues ?? library.offers.default;
  const mix = readMix(chosen);
  const hint = h("p.hint", {}, presetNamed(chosen)?.meaning ?? "Your own mix");
  const onEdit = (isLast) => {
    for (const radio of presets.querySelectorAll("input")) radio.checked = false;
    for (const row of rows) row.refresh();
    const counts = mix.some(({ weight }) => weight);
    hint.textContent = counts ? "Your own mix" : "Raise at least one slider";
    if (counts) route.follow({ cues: writeMix(mix) }, isLast);
  };
  const rows = mix.map((setting) => sliderRow(setting, mix, onEdit));
  const presets = presetChoice(chosen);
  mixer.hidden = !state.like.length && !state.unlike.length;
  keepingFocus(mixer, () => {
    const options = mix.map((setting) => optionsRow(setting, onEdit));
    fill(advanced, h("summary", {}, "Advanced"), options, folderRow(state));
    const sliders = rows.map(({ element }) => element);
    fill(mixer, h("header", {}, h("h2", {}, "Compare by")), presets, hint, sliders, advanced);
  });
}

function presetChoice(chosen) {
  const choices = library.offers.presets.map(({ name, title, meaning, ready }) => ({
    value: name,
    label: [title, h("small", {}, name)],
    title: ready ? meaning : `${meaning}. First run: cisbop index --cues ${name}`,
    disabled: !ready,
  }));
  const onChoice = (name) =>
    route.change({ cues: name === library.offers.default ? undefined : name }, { glide: true });
  return segments("preset", "Preset", choices, chosen, onChoice);
}

const cueName = ({ name, title }) =>
  h("span", {}, capitalised(title), name !== title && [" ", h("small", {}, name)]);

function sliderRow(setting, mix, onEdit) {
  const listener = ({ target, type }) => {
    setting.weight = Number(target.value);
    onEdit(type === "change");
  };
  const slider = h("input", {
    type: "range",
    value: setting.weight,
    name: setting.cue.name,
    oninput: listener,
    onchange: listener,
  });
  const amount = h("span.amount", { "aria-hidden": true });
  const title = capitalised(setting.cue.meaning);
  const element = h("label.cue", { title }, cueName(setting.cue), slider, amount);
  const refresh = () => {
    const share = setting.weight / mix.reduce((sum, { weight }) => sum + weight, 0);
    amount.textContent = slider.ariaValueText = share ? `${Math.round(100 * share)}%` : "off";
    slider.style.setProperty("--filled", `${setting.weight}%`);
    element.classList.toggle("is-off", !setting.weight);
  };
  refresh();
  return { element, refresh };
}

function optionsRow(setting, onEdit) {
  const { cue } = setting;
  const menu = (field, usual, others) => {
    const onchange = ({ target }) => {
      setting[field] = target.value;
      onEdit(true);
    };
    const option = (value) =>
      h("option", { value, selected: value === setting[field] }, value || usual);
    const label = `${capitalised(field)} for ${cue.title}`;
    const attributes = { "aria-label": label, onchange, disabled: !others.length };
    return h("select", attributes, ["", ...others].map(option));
  };
  const [metric, ...metrics] = cue.metrics;
  if (!cue.filters.length && !metrics.length) return null;
  const menus = [menu("filter", "no filter", cue.filters), menu("metric", metric, metrics)];
  return h("div.options", {}, h("span", {}, capitalised(cue.title)), menus);
}

function folderRow({ under = "" }) {
  const onchange = ({ target }) => route.change({ under: target.value.trim() });
  const box = { type: "text", value: under, list: "sources", placeholder: "anywhere", onchange };
  const sources = library.status.sources.map(({ location }) => h("option", { value: location }));
  const known = h("datalist", { id: "sources" }, sources);
  return h("label.field", {}, "Only in this folder", h("input", box), known);
}
