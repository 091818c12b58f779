// The filter: the library's own years, keywords, cameras and folders, and any other condition.

import { fill, h, hint, menu, section, segments } from "../dom.js";
import { capitalised, grouped } from "../format.js";
import { facets } from "../library.js";
import { OPERATORS, readCondition, withChoice, withCondition } from "../query/conditions.js";
import { folderTree } from "./folder-tree.js";
import { changeFilter } from "./search-box.js";

const MOST_LISTED = 12;
const SHAPES = ["landscape", "portrait", "square"];
const RATINGS = [1, 2, 3, 4, 5];

const titleOf = (field) => capitalised(field.replaceAll("_", " "));
const setWhere = (where) => changeFilter({ where });

export async function filterEditor({ where, under }) {
  const [known, tree] = await Promise.all([facets(), folderTree(under)]);
  const listed = (title, field, values) =>
    values.length > 0 && section(title, searchable(title, where, field, values));
  const shapes = SHAPES.map((shape) => [`shape=${shape}`, capitalised(shape)]);
  const ratings = RATINGS.map((stars) => [`rating>=${stars}`, `${stars}★`]);
  return [
    section("Taken", years(where, known.years)),
    section("Shape", oneOf("Shape", where, "shape", shapes)),
    tree && section("Folders", tree),
    listed("Keywords", "keyword", known.keywords),
    listed("Cameras", "camera", known.cameras),
    listed("Lenses", "lens", known.lenses),
    Object.entries(known.metadata)
      .filter(([, [commonest]]) => commonest?.count > 1)
      .map(([name, values]) => listed(titleOf(name), name, values)),
    section("Rating of at least", oneOf("Rating", where, "rating", ratings)),
    section("Anything else", conditionForm(where, known.fields)),
  ];
}

/** Buttons that each switch `field=value` on or off, and say how many pictures have the value. */
function choices(where, field, values) {
  const choice = ({ value, count }) => {
    const condition = `${field}=${value}`;
    const isOn = where.includes(condition);
    const onclick = () =>
      setWhere(
        isOn ? where.filter((other) => other !== condition) : withChoice(where, field, value),
      );
    const state = { type: "button", "aria-pressed": isOn, onclick };
    const amount = h("small", {}, grouped(count));
    return h("button.button.small", state, h("span", {}, String(value)), " ", amount);
  };
  return h("div.choices", {}, values.map(choice));
}

/** The commonest values and those chosen, with a box to find any other. */
function searchable(title, where, field, values) {
  const isListed = ({ value }, index) => index < MOST_LISTED || where.includes(`${field}=${value}`);
  const list = h("div", {}, choices(where, field, values.filter(isListed)));
  const oninput = ({ target }) => {
    const text = target.value.trim().toLowerCase();
    const found = values.filter(({ value }) => String(value).toLowerCase().includes(text));
    fill(list, choices(where, field, found.filter(isListed)));
  };
  const label = `${title}: find among ${grouped(values.length)}`;
  const box = h("input", { type: "search", placeholder: label, "aria-label": label, oninput });
  return [values.length > MOST_LISTED && box, list];
}

function years(where, values) {
  if (!values.length) return hint("No picture here says when it was taken.");
  const ends = yearsChosen(where);
  const options = values.map(({ value }) => [String(value), String(value)]).sort();
  const end = (label, index) => {
    const onChoice = (year) =>
      setWhere(withCondition(where, "taken", span(ends.with(index, year))));
    return h(
      "label",
      {},
      label,
      menu(`${label} year`, [["", "any"], ...options], ends[index], onChoice),
    );
  };
  const range = h("div.range", {}, end("From", 0), end("To", 1));
  return [choices(where, "taken", values), values.length > 1 && range];
}

/** The first and last year that the conditions allow, each "" if it is open. */
function yearsChosen(where) {
  const { operator, value = "" } =
    where.map(readCondition).find(({ field }) => field === "taken") ?? {};
  const [first, last = first] = value.split("..");
  return { "=": [first, last], ">=": [first, ""], "<=": ["", first] }[operator] ?? ["", ""];
}

function span([first, last]) {
  if (first && last) return `taken=${[...new Set([first, last])].sort().join("..")}`;
  return (first && `taken>=${first}`) || (last && `taken<=${last}`);
}

/** One condition on a field, or none. Each option is `[condition, text]`. */
function oneOf(label, where, field, options) {
  const all = [["", "Any"], ...options].map(([value, text]) => ({ value, label: text }));
  const chosen = where.find((condition) => readCondition(condition).field === field) ?? "";
  return segments(field, label, all, chosen, (value) =>
    setWhere(withCondition(where, field, value)),
  );
}

function conditionForm(where, fields) {
  const field = menu(
    "Field",
    fields.map((name) => [name, titleOf(name)]),
    "name",
  );
  const operator = menu("Comparison", Object.entries(OPERATORS), "~");
  const value = h("input", {
    type: "text",
    required: true,
    "aria-label": "Value",
    placeholder: "Value",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    setWhere([...where, `${field.value}${operator.value}${value.value.trim()}`]);
  };
  const add = h("button.button.small", { type: "submit" }, "Add");
  return h("form.condition", { onsubmit }, field, operator, value, add);
}
