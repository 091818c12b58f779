// Examples, each `{ id, region, name }`. A region is `[x, y, width, height]` in shares of the
// picture, and only an upload has a name. In a URL an example is `id[:x:y:width:height][~name]`.

import { notify } from "../notices.js";

export const MOST_EXAMPLES = 64;

const EXAMPLE = /^(?:([0-9a-f]{64})|(\d{1,15}))(?::([\d.:]+))?(?:~(.+))?$/s;

const isRegion = ([x, y, width, height, ...more]) =>
  !more.length && width > 0 && height > 0 && x + width <= 1.0001 && y + height <= 1.0001;

/** Text that is no example becomes the id of one, which then shows as missing. */
export function readExample(text) {
  const [, upload, id, numbers, name] = EXAMPLE.exec(text) ?? [];
  const region = numbers?.split(":").map(Number);
  if (!(upload ?? id) || (region && !isRegion(region))) return { id: text };
  return { id: upload ?? Number(id), region, name: name?.replace(/%2C|%25/g, decodeURIComponent) };
}

export const writeExample = ({ id, region, name }) =>
  [id, ...(region ?? [])].join(":") + (name ? `~${name.replace(/[%,]/g, encodeURIComponent)}` : "");

/** The fields `like` and `unlike` without one picture. */
export function withoutExample({ like = [], unlike = [] }, id) {
  const others = (examples) => examples.filter((example) => example.id !== id);
  return { like: others(like), unlike: others(unlike) };
}

/** Those fields with examples moved to one `side`, or null after a notice if they are too many. */
export function withExamples(state, examples, side) {
  let sides = state;
  for (const example of examples) {
    sides = withoutExample(sides, example.id);
    sides[side].push(example);
  }
  if (sides.like.length + sides.unlike.length <= MOST_EXAMPLES) return sides;
  notify("examples", "problem", `A search takes at most ${MOST_EXAMPLES} pictures`, 6);
  return null;
}

/** Those fields with another region, or none, on one picture. */
export function withRegion({ like, unlike }, id, region) {
  const changed = (example) => (example.id === id ? { ...example, region } : example);
  return { like: like.map(changed), unlike: unlike.map(changed) };
}
