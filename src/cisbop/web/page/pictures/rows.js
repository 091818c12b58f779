// The geometry of the wall: justified rows of uncropped pictures.

import { aspectOf } from "./tile.js";

const SAMPLE = 24;

/** Rows grow with the window, but do not blow up a library of small pictures. */
function idealHeight(width, tiles) {
  const sides = tiles
    .slice(0, SAMPLE)
    .map(({ picture }) => Math.min(picture.width, picture.height));
  const sharp = 1.15 * (sides.sort((a, b) => a - b)[sides.length >> 1] ?? 0);
  return Math.max(Math.min(90 + width / 13, sharp, 260), 112);
}

/** Size the tiles from index `from` on, and return how many of all now stand in full rows. */
export function justify(tiles, from, { width, gap, hasMore }) {
  const ideal = idealHeight(width, tiles);
  const heightOf = (row) =>
    (width - 1 - gap * (row.length - 1)) /
    row.reduce((sum, tile) => sum + aspectOf(tile.picture), 0);
  const misfit = (row) => Math.abs(Math.log(heightOf(row) / ideal));
  let row = [];
  for (const tile of tiles.slice(from)) {
    const isFull = row.length && misfit([...row, tile]) > misfit(row);
    if (isFull || tile.heading) {
      for (const each of row) each.resize(isFull ? heightOf(row) : Math.min(heightOf(row), ideal));
      row = [];
    }
    row.push(tile);
  }
  // A last row that more pictures will join stays unseen, or it would jump when they do.
  for (const each of row) each.resize(Math.min(heightOf(row), ideal), hasMore);
  return tiles.length - row.length;
}

/** The tile below the one at `index`, or with a `step` of -1 the one above. */
export function inNextRow(tiles, index, step) {
  const { offsetTop: top, offsetLeft, offsetWidth } = tiles[index].element;
  const middle = offsetLeft + offsetWidth / 2;
  const onward = step > 0 ? tiles.slice(index) : tiles.slice(0, index).reverse();
  const reaches = ({ offsetLeft: left, offsetWidth: width }) =>
    step > 0 ? left + width >= middle : left <= middle;
  const others = onward.filter(({ element }) => element.offsetTop !== top);
  return others.find(({ element }) => reaches(element)) ?? others.at(-1);
}
