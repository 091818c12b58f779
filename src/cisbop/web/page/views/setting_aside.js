// What a person does to groups of copies and bursts: pick, set aside, decide, and undo.

import * as api from "../api.js";
import { button, h, icon, iconButton } from "../dom.js";
import { counted, fileSize, listed } from "../format.js";
import { notify, withdraw } from "../notices.js";

/** This tab's own actions, each in words and with the request that undoes it. */
const done = [];
/** For each group that was touched, by its members, the ids that are ticked to be kept. */
const picks = new Map();

const keyOf = (pictures) => pictures.map(({ id }) => id).join();
const total = (files) => files.reduce((sum, { size }) => sum + size, 0);

const amount = (files, size) => `${counted(files, "file")} (${fileSize(size)})`;

/** The ids that are ticked in a group: at first its best file's, and those that it `holdsBack`. */
export const kept = ({ pictures, holdsBack }) =>
  picks.get(keyOf(pictures)) ??
  pictures.filter((picture, at) => !at || holdsBack(picture)).map(({ id }) => id);

export const pick = (pictures, ids) => picks.set(keyOf(pictures), ids);

/** Those of `ids` that are ticked neither in one of the `shown` groups nor by a person elsewhere. */
export function unticked(ids, shown) {
  const ticked = new Set([...picks.values(), ...shown.map(kept)].flat());
  return ids.filter((id) => !ticked.has(id));
}

/** Send one request at a time for a view. `work` may ask first, and gives what undoes it. */
async function act(view, work) {
  if (view.element.ariaBusy) return;
  view.element.ariaBusy = "true";
  withdraw("copies");
  try {
    const undoable = await work();
    if (undoable) done.push(undoable);
  } catch (error) {
    api.complain("copies", error);
  }
  await view.refresh();
  view.element.ariaBusy = null;
}

/** Store a decision. `text` says what it did. */
export const decide = (view, path, request, text) =>
  act(view, async () => ({
    text,
    path: "undo",
    request: await api.post(`duplicates/${path}`, request),
  }));

/** Show every file that `request` would move, and move just those if the person agrees. */
export const setAside = (view, request) =>
  act(view, async () => {
    const planned = await api.post("duplicates/plan", request);
    if (!(await agreesTo(planned))) return null;
    notify("copies", "busy", "Setting files aside…");
    const moved = reported(await api.post("duplicates/move", { ...request, plan: planned.plan }));
    const text = `Set aside ${amount(moved.files, moved.size)}.`;
    return moved.files > 0 && { text, path: "restore", request: { batch: moved.batch } };
  });

export const undo = (view) =>
  done.length > 0 &&
  act(view, async () => {
    const action = done.pop();
    const answer = await api
      .post(`duplicates/${action.path}`, action.request, null, "text")
      .catch((error) => {
        // A server that is away or has a new token may still undo it. One that refuses never will.
        if (error.status !== 422) done.push(action);
        throw error;
      });
    if (answer) reported(JSON.parse(answer));
  });

function reported(outcome) {
  withdraw("copies");
  if (outcome.left.length) {
    const [{ location, reason }, ...others] = outcome.left;
    const more = others.length ? " Other files stayed too." : "";
    notify("copies", "problem", `${location} was not moved: ${reason}.${more}`);
  }
  return outcome;
}

function agreesTo({ files, folders, left }) {
  const row = (location, note) => h("li", {}, h("span", {}, location), h("small", {}, note));
  const title = files.length
    ? `Set aside ${amount(files.length, total(files))}?`
    : "Nothing can be set aside";
  const where = `They go to ${listed(folders)}. The space is yours once you delete that folder.`;
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", {}, title),
    files.length > 0 && h("p.muted", {}, `${where} Until then you can put them back.`),
    h(
      "ul.planned",
      { tabindex: 0, "aria-label": "Files" },
      left.map(({ location, reason }) => row(location, `Stays: ${reason}`)),
      files.map(({ location, size }) => row(location, fileSize(size))),
    ),
    h(
      "div.buttons",
      {},
      files.length > 0 &&
        h("button.button.primary", { value: "yes", autofocus: true }, "Set aside"),
      h("button.button", {}, "Cancel"),
    ),
  );
  return new Promise((resolve) => {
    const onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
    const dialog = h("dialog.sheet.plan", { "aria-label": title, onclose }, form);
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** Where the files that are set aside lie, or else how to get the right to set any aside. */
export function movedFiles(view, { moved, moved_to: folders, may_move: mayMove, groups }) {
  const how = "To set files aside, open the link with the write token that “cisbop serve” printed.";
  if (!mayMove) return groups.length > 0 && h("p.note", {}, how);
  if (!moved.files) return null;
  const restore = () =>
    act(view, async () => {
      reported(await api.post("duplicates/restore", { batch: null }));
      done.length = 0;
    });
  const note = h("span", {}, `In ${listed(folders)}: ${amount(moved.files, moved.size)}.`);
  return h("p.note", {}, note, button(".small", restore, "Put all back"));
}

export function undoBar(view) {
  if (!done.length) return null;
  const dismiss = () => {
    done.length = 0;
    bar.remove();
  };
  const bar = h(
    "div.undo",
    { role: "status" },
    h("span", {}, done.at(-1).text),
    button(".small", () => undo(view), icon("undo"), "Undo"),
    iconButton("close", "Dismiss", dismiss, ".button.quiet.small"),
  );
  return bar;
}
