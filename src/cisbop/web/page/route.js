// But for what stored.js keeps, the page's state is its URL, so that back, reload and links work.
// Only the scroll place is kept beside it, in the same entry of the browser's history.

import { readExample, writeExample } from "./query/examples.js";

const SLIDER_MS = 90;
const SCROLL_MS = 150;
const PHONE = matchMedia("(width <= 760px)");
let listener = () => {};
let shownState = null;
let isGoingBack = false;
/** The open dialog, and whether a phone's sheet is open. Each has an entry that Back takes away. */
let [modal, isInSheet] = [null, false];
/** The control whose moves share the present entry. */
let following = null;

const split = (text, separator) => (text ? text.split(separator) : []);
const readIds = (text) => (text?.match(/\d{1,15}/g) ?? []).slice(0, 64).map(Number);

/** A round is written as its ids between dots, with a star before each that was picked. */
const readRound = (text) => ({
  shown: readIds(text),
  picked: readIds(text.match(/\*\d+/g)?.join()),
});

const writeRound = ({ shown, picked }) =>
  shown.map((id) => (picked.includes(id) ? `*${id}` : id)).join(".");

/** The state that a URL's query stands for. Any field not listed here is plain text. */
function read(query) {
  const given = new URLSearchParams(query);
  const all = (name) => [...new Set(given.getAll(name).filter(Boolean))];
  return {
    ...Object.fromEntries([...given].filter(([, value]) => value)),
    like: split(given.get("like"), ",").map(readExample),
    unlike: split(given.get("unlike"), ",").map(readExample),
    match: given.get("match") === "any" ? "any" : undefined,
    where: all("where"),
    under: all("under"),
    rounds: split(given.get("rounds"), "_").map(readRound),
    picked: readIds(given.get("picked")),
    seed: readIds(given.get("seed"))[0],
  };
}

export const current = () => read(location.search);

export function href({ view, like = [], unlike = [], rounds = [], picked = [], ...rest }) {
  const fields = {
    view,
    like: like.map(writeExample).join(),
    unlike: unlike.map(writeExample).join(),
    ...Object.fromEntries(Object.entries(rest).sort()),
    rounds: rounds.map(writeRound).join("_"),
    picked: picked.join("."),
  };
  const pairs = Object.entries(fields).flatMap(([name, value]) =>
    [value].flat().flatMap((each) => (each ? [[name, each]] : [])),
  );
  // These are legal in a query, and easier on the eye unescaped.
  const query = String(new URLSearchParams(pairs));
  return `?${query.replace(/%(2C|3A|3D|40|2F|7E)/g, decodeURIComponent)}`;
}

/** The large view and the panel lie over a view, which stays as it is while they change. */
const beneath = (state) => href({ ...state, open: null, tab: null, panel: null });

function announce(how) {
  const state = current();
  const before = shownState ?? state;
  [shownState, isInSheet, following] = [state, history.state?.isSheet, null];
  const isOverlay = beneath(state) === beneath(before) && href(state) !== href(before);
  listener(state, { ...how, isOverlay, scroll: history.state?.scroll ?? 0 });
}

const saveScroll = () => history.replaceState({ ...history.state, scroll: scrollY }, "");

/**
 * Show a state. `how` may ask to `replace` the history's entry, to `keepPlace` on the page, to
 * `keepPanel` as it is drawn, to `glide` pictures to their new places, and to `focus` the first.
 */
export function go(state, how = {}) {
  saveScroll();
  // What is asked for in the large view takes its place in the history, so Back leads to the wall.
  // All that is changed in a sheet shares its entry.
  const staysInSheet = isInSheet && !state.open;
  const isReplaced =
    how.replace || history.state.canGoBack || staysInSheet || href(state) === href(current());
  const canGoBack = Boolean(state.open) && (history.state.canGoBack || !isReplaced);
  const isSheet = Boolean(state.panel && (how.asSheet || staysInSheet));
  const entry = { scroll: how.keepPlace ? scrollY : 0, canGoBack, isSheet };
  history[isReplaced ? "replaceState" : "pushState"](entry, "", href(state));
  announce(how);
}

/** Change some fields, and leave the large view. */
export const change = (fields, how) => go({ ...current(), open: null, tab: null, ...fields }, how);

/** Change the search. From a view that has none, start one. */
export const ask = (fields, how) =>
  [undefined, "remember"].includes(current().view) ? change(fields, how) : go(fields, how);

/** Show the same state anew, at the same place. */
export const refresh = () => go(current(), { keepPlace: true });

/** Put fields in the URL without showing anything anew. */
export function note(fields) {
  const url = href({ ...current(), ...fields });
  if (url !== location.search) history.replaceState(history.state, "", url);
  shownState = current();
}

export function showPanel(panel) {
  if (!panel && isInSheet) return back();
  const asSheet = Boolean(panel) && PHONE.matches;
  change({ panel }, { replace: !asSheet, asSheet, keepPlace: true });
}

/** Open a dialog so that Back closes it. */
export function showModal(dialog) {
  saveScroll();
  history.pushState(history.state, "");
  modal = dialog;
  dialog.addEventListener("close", () => modal === dialog && back(), { once: true });
  dialog.showModal();
}

/** Open the large view on a picture, or move it on to another. */
export const open = (id, tab) =>
  change({ open: String(id), tab }, { replace: Boolean(current().open), keepPlace: true });

/** Close the large view, just as the browser's Back would. */
export function close() {
  if (history.state?.canGoBack) back();
  else change({}, { replace: true, keepPlace: true });
}

function back() {
  // Going back takes a moment, in which a second Escape must not go back further.
  if (!isGoingBack) history.back();
  isGoingBack = true;
}

export const newSeed = () => 1 + Math.floor(Math.random() * 999_999);

/** The state of a new search, which keeps only the filter and the choice of cues. */
export function searchFor(fields) {
  const { cues, where, under } = current();
  return { cues, where, under, ...fields };
}

let pending = null;

/** Follow a slider a few times a second. One drag, or one run of keys, makes one entry in the history. */
export function follow(fields, isLast) {
  const control = document.activeElement;
  const flush = () => {
    const wanted = pending;
    pending = null;
    if (!wanted) return;
    change(wanted, { replace: following === control, keepPanel: true, glide: true });
    following = control;
  };
  if (!pending && !isLast) setTimeout(flush, SLIDER_MS);
  pending = fields;
  if (isLast) {
    flush();
    if (!control.matches(":focus-visible")) following = null;
  }
}

function onHistoryMove() {
  isGoingBack = false;
  if (modal) {
    modal.close();
    modal = null;
    if (href(current()) === href(shownState)) return;
  }
  // Back closes a sheet, and keeps what was chosen in it.
  const kept = href({ ...shownState, panel: null });
  if (isInSheet && !current().open && kept !== href(current())) {
    history.pushState({ scroll: scrollY }, "", kept);
  }
  announce({});
}

function followLink(event) {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const state = read(link.search);
  go(link.search ? { panel: current().panel, ...state } : state);
}

/** Call `onChange(state, how)` now and whenever the URL changes. */
export function start(onChange) {
  listener = onChange;
  history.scrollRestoration = "manual";
  let saving;
  addEventListener("scroll", () => {
    clearTimeout(saving);
    saving = setTimeout(saveScroll, SCROLL_MS);
  });
  addEventListener("beforeunload", saveScroll);
  addEventListener("popstate", () => {
    clearTimeout(saving);
    onHistoryMove();
  });
  document.addEventListener("click", followLink);
  announce({});
}
