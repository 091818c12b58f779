// How much each part of the search counts, and the cues by which pictures are compared.

import { h, hint, menu, section, segments, slider } from "../dom.js";
import { capitalised } from "../format.js";
import { library } from "../library.js";
import { modelsOffer } from "../models.js";
import { presetNamed, readCues, writeCues } from "../query/cues.js";
import { PART_TITLES } from "../query/query.js";
import * as route from "../route.js";

export const weightEditor = (query) => [
  query.parts.length > 1 && section("How much each part counts", partSliders(query)),
  query.usesCues && section("Compare pictures by", cueSliders(query)),
  query.usesCues && !library.offers.models.ready && section("More ways to compare", modelsOffer()),
  !query.usesCues && query.parts.length < 2 && hint("This search has nothing to weigh."),
];

/** A slider for each setting's `weight`, which shows its share of them all. */
function sliders(settings, least, onEdit) {
  const refresh = () => {
    const total = settings.reduce((sum, { weight }) => sum + weight, 0);
    for (const [index, { weight }] of settings.entries()) {
      const [, control, amount] = rows[index].children;
      amount.textContent = control.ariaValueText = weight
        ? `${Math.round((100 * weight) / total)}%`
        : "off";
      rows[index].classList.toggle("is-off", !weight);
    }
  };
  const rows = settings.map((setting) => {
    const { title, code, meaning = "" } = setting;
    const onMove = (weight, isLast) => {
      setting.weight = weight;
      refresh();
      onEdit(isLast);
    };
    const name = h("span", {}, title, code && [" ", h("small", {}, code)]);
    const control = slider(name.textContent, setting.weight, onMove, least);
    const amount = h("span.amount", { "aria-hidden": true });
    return h("div.weight", { title: capitalised(meaning) }, name, control, amount);
  });
  refresh();
  return rows;
}

function partSliders({ partWeights }) {
  const settings = Object.entries(partWeights).map(([part, weight]) => ({
    part,
    weight,
    title: PART_TITLES[part],
  }));
  const text = () => settings.map(({ part, weight }) => `${part}=${weight}`).join();
  return h(
    "div",
    {},
    sliders(settings, 1, (isLast) => route.follow({ weights: text() }, isLast)),
  );
}

function cueSliders({ cues = library.offers.default }) {
  const settings = readCues(cues).map((setting) => {
    const { name, title, meaning } = setting.cue;
    return { ...setting, title: capitalised(title), code: name !== title && name, meaning };
  });
  const meaning = hint(presetNamed(cues)?.meaning ?? "Your own mix");
  const presets = presetChoice(cues);
  const onEdit = (isLast) => {
    for (const radio of presets.querySelectorAll("input")) radio.checked = false;
    const counts = settings.some(({ weight }) => weight);
    meaning.textContent = counts ? "Your own mix" : "Raise at least one slider";
    if (counts) route.follow({ cues: writeCues(settings) }, isLast);
  };
  const rows = sliders(settings, 0, onEdit).map((row, index) => [
    row,
    options(settings[index], onEdit),
  ]);
  return [presets, meaning, h("div", {}, rows)];
}

function presetChoice(chosen) {
  const choices = library.offers.presets
    .filter(({ ready }) => ready)
    .map(({ name, title, meaning }) => ({
      value: name,
      label: [title, " ", h("small", {}, name)],
      title: meaning,
    }));
  const onChoice = (name) =>
    route.change({ cues: name === library.offers.default ? null : name }, { glide: true });
  return h("div.presets", {}, segments("preset", "Preset", choices, chosen, onChoice));
}

/** Menus for a cue's filter and metric, where there is more than one to choose from. */
function options(setting, onEdit) {
  const { title, filters, metrics } = setting.cue;
  const choice = (field, usual, others) => {
    const onChoice = (value) => {
      setting[field] = value;
      onEdit(true);
    };
    const all = [["", usual], ...others.map((value) => [value, value])];
    return (
      others.length > 0 && menu(`${capitalised(field)} for ${title}`, all, setting[field], onChoice)
    );
  };
  const menus = [
    choice("filter", "no filter", filters),
    choice("metric", metrics[0], metrics.slice(1)),
  ];
  return menus.some(Boolean) && h("div.options", {}, menus);
}
