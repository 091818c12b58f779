// The conditions of a filter, written as on the command line: `taken=2019`, `rating>=4`.

import { capitalised } from "../format.js";

export const OPERATORS = {
  "=": "is",
  "!=": "is not",
  "~": "contains",
  ">=": "at least",
  "<=": "at most",
  ">": "over",
  "<": "under",
};
const OF_DATES = { ">=": "from", "<=": "up to", ">": "after", "<": "before" };
const CONDITION = /^([^=!<>~]+)(!=|<=|>=|[=<>~])(.*)$/s;
const ANY_OF = /^(.+?) (in) (.+)$/s;

/** `{ field, operator, value }`, all undefined if the text is no condition. */
export function readCondition(text) {
  const [, field, operator, value] = CONDITION.exec(text) ?? ANY_OF.exec(text) ?? [];
  return { field: field?.trim(), operator, value: value?.trim() };
}

/** A condition in words, as its field's title and the rest. */
export function describeCondition(text) {
  const { field, operator, value } = readCondition(text);
  if (!field) return ["Filter", text];
  if (operator === "in") return [capitalised(field), value.split(",").join(" or ")];
  const isDate = field === "taken";
  const words = operator === "=" ? "" : (isDate && OF_DATES[operator]) || OPERATORS[operator];
  return [capitalised(field), `${words} ${isDate ? value.replace("..", " to ") : value}`.trim()];
}

/** Conditions with `condition` in place of any other on `field`. */
export const withCondition = (where, field, condition) => [
  ...where.filter((other) => readCondition(other).field !== field),
  ...(condition ? [condition] : []),
];

/** Conditions with one more. A picture can have many keywords, but just one of all else. */
export const withChoice = (where, field, value) => withTyped(where, [`${field}=${value}`]);

const TYPED_CONDITION = /(?<=^|\s)([\w.-]+) ?(!=|<=|>=|[=<>~]) ?(?:"([^"]*)"|(\S+))/g;
const TYPED_YEARS =
  /(?<=^|\s)(?:(?:in|from) )?((?:19|20)\d\d)(?:(?:\.\.|[-–])((?:19|20)\d\d))?(?=\s|$)/gi;

/** A value of several words needs no quotes if it is one of the library's own. */
function withQuotes(typed, { keywords, cameras, lenses }) {
  const values = [keywords, cameras, lenses].flat().map(({ value }) => `=${value.toLowerCase()}`);
  const found = values.filter(
    (value) => value.includes(" ") && typed.toLowerCase().includes(value),
  );
  return found
    .sort((a, b) => b.length - a.length)
    .reduce((text, value) => {
      const at = text.toLowerCase().indexOf(value);
      const end = at + value.length;
      return at < 0 ? text : `${text.slice(0, at)}="${text.slice(at + 1, end)}"${text.slice(end)}`;
    }, typed);
}

/** What was typed into the box, as its words and its conditions. `known` has the library's facets. */
export function readTyped(typed, known) {
  const [conditions, periods] = [[], []];
  const take = (list, found) => list.push(found) && " ";
  const isPast = (year) => known.years.length > 0 && year <= new Date().getFullYear();
  const rest = withQuotes(typed, known)
    .replace(TYPED_CONDITION, (whole, name, operator, quoted, plain) => {
      const spelt = known.fields.find((each) => each.toLowerCase() === name.toLowerCase());
      return spelt ? take(conditions, `${spelt}${operator}${quoted ?? plain}`) : whole;
    })
    .replace(TYPED_YEARS, (whole, first, last) =>
      isPast(first) ? take(periods, [first, last].filter(Boolean).sort().join("..")) : whole,
    );
  if (periods.length) conditions.push(`taken${periods.length > 1 ? " in " : "="}${periods}`);
  return { text: conditions.length ? rest.replace(/\s+/g, " ").trim() : typed, conditions };
}

/** Conditions with the `typed` ones in place of earlier ones on their fields, keywords apart. */
export function withTyped(where, typed) {
  const fields = typed
    .map((each) => readCondition(each).field)
    .filter((field) => field !== "keyword");
  return [...where.filter((other) => !fields.includes(readCondition(other).field)), ...typed];
}
