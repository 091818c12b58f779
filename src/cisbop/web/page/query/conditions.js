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
