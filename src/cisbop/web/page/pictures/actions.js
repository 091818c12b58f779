// What a picture on the wall or in the large view can do to the search.

import { withExamples, withRegion } from "../query/examples.js";
import * as route from "../route.js";

function add(picture, side) {
  const state = route.current();
  const sides = withExamples(state, [{ id: picture.id }], side);
  // A search that is refined stays in place. One that replaces browsing starts at the top.
  if (sides) route.ask(sides, { keepPlace: "score" in picture });
}

export const moreLike = (picture) => add(picture, "like");
export const lessLike = (picture) => add(picture, "unlike");

/** The picture as the search holds it, if it is one of its examples. */
export function asExample({ id }) {
  const { like, unlike } = route.current();
  return [...like, ...unlike].find((example) => example.id === id);
}

/** An example keeps its place in the search. Any other picture starts a new one. */
export function searchByRegion(picture, region) {
  if (asExample(picture))
    route.change(withRegion(route.current(), picture.id, region), { focus: true });
  else route.go(route.searchFor({ like: [{ id: picture.id, region }] }), { focus: true });
}
