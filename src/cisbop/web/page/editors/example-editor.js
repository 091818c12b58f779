// The examples of a search: one picture and its region, or a mood board of several.

import * as api from "../api.js";
import { button, h, hint, icon, iconButton, section, segments } from "../dom.js";
import { nameOf } from "../format.js";
import { notify, withdraw } from "../notices.js";
import { thumbnail } from "../pictures/preview.js";
import { REGION_HELP, regionEditor } from "../pictures/region.js";
import { withoutExample, withRegion } from "../query/examples.js";
import * as route from "../route.js";
import { choose } from "../uploads.js";

const MATCHES = [
  { value: "all", label: "Like all", title: "Results resemble the whole board" },
  { value: "any", label: "Like any", title: "Each result resembles one of the pictures" },
];

export function exampleEditor({ like, unlike, examples, match = "all" }) {
  const onMatch = (value) => route.change({ match: value === "any" ? value : null });
  const isAlone = like.length === 1 && examples.length === 1;
  const add = button(".small", choose, icon("plus"), "Add a file");
  const downloads = examples.length > 1 && [
    downloader(examples, "Contact sheet", "sheet", "board.png"),
    downloader(examples, "List", "locations", "board.txt"),
  ];
  const board = () => [
    like.length > 0 && cards(like, "Pictures to resemble"),
    like.length > 1 && segments("match", "Match", MATCHES, match, onMatch),
    h("div.buttons", {}, add, downloads),
  ];
  return [
    isAlone ? loneExample(like[0], add) : board(),
    unlike.length > 0 && section("Less like", cards(unlike, "Rejected pictures")),
    hint("Press + on any picture to add it, or − for less like it."),
  ];
}

function loneExample(example, add) {
  const { id, region } = example;
  const fields = (chosen) => withRegion(route.current(), id, chosen);
  const whole = button(".small", () => route.change(fields(undefined)), "Use the whole picture");
  whole.hidden = !region;
  const editor = regionEditor(example, 320, region, (chosen) => {
    whole.hidden = false;
    route.follow(fields(chosen), true);
  });
  const style = { "aspect-ratio": Math.max(example.width / example.height, 1) };
  const large = button(".small", () => route.open(id), icon("expand"), "Large view");
  return [
    h("div.lone-example", { style }, editor),
    hint(REGION_HELP),
    h("div.buttons", {}, add, large, whole),
  ];
}

function cards(examples, label) {
  const card = (example) => {
    const name = example.gone ? "the missing picture" : nameOf(example);
    const remove = () => route.change(withoutExample(route.current(), example.id));
    const open = {
      type: "button",
      disabled: Boolean(example.gone),
      "aria-label": `Large view of ${name}`,
      onclick: () => route.open(example.id, example.region && "region"),
    };
    const view = h("button.bare", open, thumbnail(example, 100));
    return h("li", {}, view, iconButton("close", `Remove ${name}`, remove, ".chip"));
  };
  return h("ul.examples", { "aria-label": label }, examples.map(card));
}

function downloader(examples, label, path, name) {
  const uploads = examples.filter(({ location }) => !location);
  const board = {
    pictures: examples.map(({ id }) => id),
    names: Object.fromEntries(uploads.map((upload) => [upload.id, nameOf(upload)])),
  };
  const save = async () => {
    notify("download", "busy", `Preparing ${name}`);
    try {
      await api.download(`board/${path}`, board, name);
      withdraw("download");
    } catch (error) {
      notify("download", "problem", `Cannot make ${name}: ${error.message}`, 12);
    }
  };
  return button(".small", save, icon("download"), label);
}
