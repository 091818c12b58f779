// What is known of a picture: where it is, how it was taken, its colours and its copies.

import { h, hint, section } from "../dom.js";
import {
  capitalised,
  counted,
  dimensions,
  fileSize,
  moment,
  splitLocation,
  stars,
} from "../format.js";
import * as route from "../route.js";
import { image, place, searchLink, strip } from "./preview.js";

export function details(picture) {
  const { id, name, location, palette, copies = [] } = picture;
  const caution = hint("These look the same. Before deleting any, check under Copies.");
  return [
    location && section("Location", place(location), folderLink(picture)),
    h(
      "a.link",
      { href: route.href({ like: [{ id, name }], order: "sources" }) },
      "Find its original",
    ),
    palette && section("Palette", strip(picture), swatches(palette)),
    h("dl.facts", {}, facts(picture)),
    copies.length > 0 &&
      section(counted(copies.length, "more copy", "more copies"), copies.map(copyRow), caution),
  ];
}

function facts(picture) {
  const { captured, camera, lens, iso, rating, keywords, caption, format, size, metadata } =
    picture;
  const browse = (field, value, text = value) => {
    const link = {
      href: route.href({ where: [`${field}=${value}`] }),
      title: "Show all such pictures",
    };
    return h("a.link", link, text);
  };
  const asText = (value) => [value].flat().join(", ");
  const rows = [
    [
      "Size",
      [dimensions(picture), fileSize(size), format?.toUpperCase()].filter(Boolean).join(" · "),
    ],
    ["Caption", caption?.split("\n").join(" · ")],
    [
      "Taken",
      captured && [
        h("span", {}, moment(captured.slice(0, 19))),
        browse("taken", captured.slice(0, 10), "The rest of that day"),
      ],
    ],
    ["Camera", camera && browse("camera", camera)],
    ["Lens", lens && browse("lens", lens)],
    ["ISO", iso && browse("iso", String(iso))],
    ["Rating", stars(rating)],
    ["Keywords", keywords?.length > 0 && keywords.map((keyword) => browse("keyword", keyword))],
    ...Object.entries(metadata ?? {}).map(([name, value]) => [capitalised(name), asText(value)]),
  ];
  return rows.map(([title, value]) => value && [h("dt", {}, title), h("dd", {}, value)]);
}

function folderLink(picture) {
  if (picture.key) return null;
  const href = searchLink(picture, { under: [splitLocation(picture.location)[0]] });
  return h("a.link", { href }, "Find more like it in this folder");
}

function swatches(palette) {
  const swatch = ({ hex, percent }) => {
    const href = route.href(route.searchFor({ palette: hex.slice(1) }));
    const dot = h("span.dot", { style: { background: hex } });
    return h(
      "a",
      { href, title: "Search for this colour" },
      dot,
      hex,
      h("small", {}, `${percent}%`),
    );
  };
  return h("div.swatches", {}, palette.map(swatch));
}

function copyRow(copy) {
  const size = h("small", {}, `${dimensions(copy)} · ${fileSize(copy.size)}`);
  const link = h("a", { href: searchLink(copy), title: "Search by it" }, image(copy, 60));
  return h("div.copy", {}, link, h("div", {}, place(copy.location), size));
}
