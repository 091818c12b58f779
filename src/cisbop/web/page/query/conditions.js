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

/** `{ field, operator, value }`, all undefined if the text is no condition. */
export function readCondition(text) {
  const [, field, operator, value] = CONDITION.exec(text) ?? [];
  return { field: field?.trim(), operator, value: value?.trim() };
}

/** A condition in words, as its field's title and the rest. */
export function describeCondition(text) {
  const { field, operator, value } = readCondition(text);
  if (!field) return ["Filter", text];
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
export function withChoice(where, field, value) {
  const condition = `${field}=${value}`;
  return field === "keyword" ? [...where, condition] : withCondition(where, field, condition);
}

const TYPED_CONDITION = /(?<=^|\s)([\w.-]+) ?(!=|<=|>=|[=<>~]) ?(?:"([^"]*)"|(\S+))/g;
const TYPED_YEARS =
  /(?<=^|\s)(?:(?:in|from) )?((?:19|20)\d\d)(?:(?:\.\.|[-–])((?:19|20)\d\d))?(?=\s|$)/gi;

/** What was typed into the box, as its words and its conditions. `known` has the library's facets. */
export function readTyped(typed, known) {
  const { field, value } = readCondition(typed);
  const facets = [known.keywords, known.cameras, known.lenses].flat();
  const isWhole = facets.some((each) => each.value.toLowerCase() === value?.toLowerCase());
  if (isWhole && known.fields.includes(field)) return { text: "", conditions: [typed] };
  const conditions = [];
  const take = (condition) => conditions.push(condition) && " ";
  const isPast = (year) => known.years.length > 0 && year <= new Date().getFullYear();
  const rest = typed
    .replace(TYPED_CONDITION, (whole, name, operator, quoted, plain) => {
      const spelt = known.fields.find((each) => each.toLowerCase() === name.toLowerCase());
      return spelt ? take(`${spelt}${operator}${quoted ?? plain}`) : whole;
    })
    .replace(TYPED_YEARS, (whole, first, last) =>
      isPast(first) ? take(`taken=${[first, last].filter(Boolean).sort().join("..")}`) : whole,
    );
  return { text: conditions.length ? rest.replace(/\s+/g, " ").trim() : typed, conditions };
}

/** Conditions with the `typed` ones in place of earlier ones on their fields, keywords apart. */
export function withTyped(where, typed) {
  const fields = typed
    .map((each) => readCondition(each).field)
    .filter((field) => field !== "keyword");
  return [...where.filter((other) => !fields.includes(readCondition(other).field)), ...typed];
}
