// The library's copies, in groups, with advice on which to keep. Nothing here deletes.

import * as api from "../api.js";
import { button, emptyState, fill, h, icon, keepingFocus, segments } from "../dom.js";
import { fitted, place } from "../parts/picture.js";
import { openViewer } from "../parts/viewer.js";
import * as route from "../route.js";
import { capitalised, counted, dimensions, fileSize, moment, nameOf } from "../words.js";

const POLL_MS = 500;
const KINDS = {
  identical: ["Identical", "the same file, byte for byte"],
  same: ["Same picture", "resized, recompressed, brightened, turned or mirrored"],
  cropped: ["Cropped", "cut from the first"],
};

const element = h("div.copies");
let asking = new AbortController();
let hasFailed = false;

const says = (text) => h("p", {}, text);
const draw = (...children) => keepingFocus(element, () => fill(element, children));

async function look() {
  await api.post("duplicates").catch(() => {});
  route.change({});
}

async function show({ kind }) {
  document.title = "Copies · cisbop";
  asking = new AbortController();
  const { signal } = asking;
  hasFailed = false;
  try {
    let found = await api.get("duplicates", { kind }, signal);
    while (found.state === "running") {
      drawProgress(found.progress);
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      found = await api.get("duplicates", { kind }, signal);
    }
    if (found.state === "done") draw(findings(found, kind, signal));
    else draw(found.error ? failure(found.error) : invitation());
  } catch (error) {
    hasFailed = !signal.aborted;
    if (hasFailed) draw(failure(error.message));
  }
}

const invitation = () =>
  emptyState(
    "copy",
    "Find the copies in your library",
    says("Identical files, the same picture at another size or quality, and crops of it."),
    says("cisbop suggests which one to keep, and never deletes anything."),
    button(".primary", look, "Look for copies"),
  );

const failure = (cause) =>
  emptyState(
    "alert",
    "Cannot look for copies",
    says(capitalised(cause)),
    button("", look, "Try again"),
  );

function drawProgress(value) {
  if (!element.querySelector("progress")) {
    const note = says(
      "A large library takes a few minutes. You can leave this page and come back.",
    );
    draw(
      emptyState("copy", "Looking for copies", h("progress", { "aria-label": "Progress" }), note),
    );
  }
  element.querySelector("progress").value = value;
}

function findings({ counts, finished, groups, next }, kind, signal) {
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const again = button("", look, icon("restart"), "Look again");
  if (!total) {
    const when = says(`No local file was a copy of another on ${moment(finished)}.`);
    return emptyState("check", "No copies", when, again);
  }
  const choices = [
    { value: "", label: "All" },
    ...Object.entries(KINDS).map(([value, [title]]) => ({
      value,
      label: [title, h("span.muted", {}, `${counts[value] ?? 0}`)],
      disabled: !counts[value],
    })),
  ];
  const list = h("ul.groups", { "aria-label": "Groups of copies" }, groups.map(group));
  let offset = next;
  const more = button("", loadMore, "Show more");
  more.hidden = offset === null;
  async function loadMore() {
    more.disabled = true;
    const page = await api.get("duplicates", { kind, offset }, signal).catch(() => null);
    list.append(...(page?.groups ?? []).map(group));
    offset = page ? page.next : offset;
    [more.disabled, more.hidden] = [false, offset === null];
  }
  const note = `As of ${moment(finished)}, less any file that has changed or gone since.`;
  return [
    h(
      "header.heading",
      {},
      h("div.titles", {}, h("h1", {}, `${counted(total, "group")} of copies`), says(note)),
      segments("kind", "Kind of copy", choices, kind ?? "", (value) =>
        route.change({ kind: value }),
      ),
      again,
    ),
    list,
    more,
  ];
}

function group({ kind, why, pictures }) {
  const [title, meaning] = KINDS[kind];
  const spare = pictures.slice(1).reduce((sum, { size }) => sum + size, 0);
  const file = (picture, index) => {
    const open = {
      type: "button",
      "aria-label": `Large view of ${nameOf(picture)}`,
      onclick: () => openViewer(pictures, index),
    };
    return h(
      "li",
      {},
      h("button.bare.frame", open, fitted(picture, 260)),
      h(
        "div",
        {},
        index
          ? h("p.verdict", {}, "Copy")
          : h("p.verdict.is-kept", {}, icon("check"), `Keep: ${why}`),
        h("small", {}, `${dimensions(picture)} · ${fileSize(picture.size)}`),
        place(picture.location),
      ),
    );
  };
  return h(
    "li.group",
    {},
    h(
      "header",
      {},
      h("h2", {}, title),
      h("span", {}, meaning),
      h("span", {}, `${fileSize(spare)} spare`),
    ),
    h("ul", {}, pictures.map(file)),
  );
}

export const copies = { element, show, leave: () => asking.abort(), isWanting: () => hasFailed };
