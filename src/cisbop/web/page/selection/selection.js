// The pictures that are ticked. They are kept by this browser for each library, and not in the URL,
// so that they outlast searches and take no part in them.

import { grouped, nameOf } from "../format.js";
import { library } from "../library.js";
import { notify } from "../notices.js";
import { recalled, store } from "../stored.js";

const MOST = 10_000;
const listeners = [];
const key = () => `selection-${library.status.identity}`;

/** Their names by their ids, in the order of ticking. A name outlasts its picture. */
export let selected = new Map();

export const onSelectionChange = (listener) => listeners.push(listener);

function show(entries) {
  selected = new Map(entries);
  for (const listener of listeners) listener();
}

export function setSelection(entries) {
  show(entries);
  store(key(), [...selected]);
}

/** Tick pictures, or with `isOn` false untick them. */
export function select(pictures, isOn = true) {
  const next = new Map(selected);
  for (const picture of pictures) {
    if (isOn) next.set(picture.id, nameOf(picture));
    else next.delete(picture.id);
  }
  if (next.size <= MOST) setSelection(next);
  else notify("selection", "problem", `A selection holds at most ${grouped(MOST)} pictures`, 8);
}

/** Untick the pictures with these ids, which have left the library, and say which they were. */
export function dropGone(ids) {
  const names = ids.flatMap((id) => selected.get(id) ?? []);
  if (!names.length) return;
  notify(
    "selection",
    "problem",
    `No longer in the library, and so unticked: ${names.join(", ").slice(0, 300)}`,
    15,
  );
  setSelection([...selected].filter(([id]) => !ids.includes(id)));
}

export const toggle = (picture) => select([picture], !selected.has(picture.id));

/** Take up the selection that was kept, and follow what other tabs do to it. */
export function loadSelection() {
  const load = () => show(recalled(key()));
  addEventListener("storage", load);
  load();
}
