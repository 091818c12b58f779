// The examples of a search: one picture, or a mood board of those liked and rejected.

import * as api from "../api.js";
import { button, fill, h, icon, iconButton, keepingFocus, segments } from "../dom.js";
import { nameOf } from "../format.js";
import { choose } from "../intake.js";
import { notify, withdraw } from "../notices.js";
import { fitted, strip } from "../pictures/preview.js";
import { openViewer } from "../pictures/viewer.js";
import * as route from "../route.js";

const MOST_EXAMPLES = 64;
const without = (ids, id) => ids.filter((other) => other !== id);

function move(id, side) {
  const state = route.current();
  const sides = { like: without(state.like, id), unlike: without(state.unlike, id) };
  if (side && sides.like.length + sides.unlike.length >= MOST_EXAMPLES) {
    return notify("board", "problem", `A board holds at most ${MOST_EXAMPLES} pictures`, 6);
  }
  sides[side]?.push(id);
  route.change(sides, { keepPlace: true });
}

export const addToBoard = (id) => move(id, "like");
export const reject = (id) => move(id, "unlike");

/** The pictures with these ids. One that has gone is `{ id, gone }`, with a word for how. */
export function fetchExamples(ids) {
  const fetchOne = (id) =>
    api.get(`pictures/${encodeURIComponent(id)}`).catch(({ status }) => {
      return { id, gone: { 0: "Offline", 410: "Expired" }[status] ?? "Gone" };
    });
  return Promise.all(ids.map(fetchOne));
}

export const board = h("section.board", { "aria-label": "Examples" });

export function drawBoard(state, like, unlike) {
  const isAlone = like.length === 1;
  const add = button(".quiet.small", () => choose(route.current()), icon("plus"), "Add a file");
  const matches = [
    { value: "all", label: "Like all", title: "Results resemble the whole board" },
    { value: "any", label: "Like any", title: "Each result resembles one of the pictures" },
  ];
  const onMatch = (match) => route.change({ match: match === "any" ? match : undefined });
  board.hidden = !like.length && !unlike.length;
  keepingFocus(board, () =>
    fill(
      board,
      like.length > 0 && [
        h("header", {}, h("h2", {}, isAlone ? "Example" : "Mood board"), add),
        cards(like, isAlone ? "ul.examples.is-alone" : "ul.examples", "Pictures to resemble"),
      ],
      like.length > 1 && [
        segments("match", "Match", matches, state.match ?? "all", onMatch),
        h(
          "div.downloads",
          {},
          downloader(state, "Contact sheet", "sheet", "board.png"),
          downloader(state, "List", "locations", "board.txt"),
        ),
      ],
      unlike.length > 0 && [
        h("header", {}, h("h2", {}, "Less like")),
        cards(unlike, "ul.examples.is-rejected", "Rejected pictures"),
      ],
    ),
  );
}

function cards(pictures, selector, label) {
  const present = pictures.filter((picture) => !picture.gone);
  const card = (picture) => {
    const name = picture.gone ? "the missing picture" : nameOf(picture);
    const remove = iconButton("close", `Remove ${name}`, () => move(picture.id), ".chip");
    if (picture.gone) return h("li", {}, h("span.offline", {}, picture.gone), remove);
    const open = {
      type: "button",
      "aria-label": `Large view of ${name}`,
      style: { "--aspect": picture.width / picture.height },
      onclick: () => openViewer(present, present.indexOf(picture)),
    };
    const view = h("button.bare.example", open, fitted(picture, pictures.length > 1 ? 100 : 290));
    return h("li", {}, view, pictures.length === 1 && strip(picture), remove);
  };
  return h(selector, { "aria-label": label }, pictures.map(card));
}

function downloader(state, label, path, name) {
  const save = async () => {
    notify("download", "busy", `Preparing ${name}`);
    try {
      await api.download(`board/${path}`, { pictures: state.like }, name);
      withdraw("download");
    } catch (error) {
      notify("download", "problem", `Cannot make ${name}: ${error.message}`, 12);
    }
  };
  return button(".small", save, icon("download"), label);
}
