// Show the view that the URL names. Each has an `element`, `show(state, how)` and `leave()`.

import { byId, fill, isShortcut } from "./dom.js";
import * as intake from "./intake.js";
import { emptyLibrary, library, watch } from "./library.js";
import { retryPreviews } from "./pictures/preview.js";
import { closeViewer } from "./pictures/viewer.js";
import * as route from "./route.js";
import { copies } from "./views/copies.js";
import { explore } from "./views/explore.js";
import { remember } from "./views/remember.js";

const VIEWS = new Map(Object.entries({ remember, copies }));
let shown = null;
let isStarted = false;

function show(state, how) {
  closeViewer();
  for (const link of document.querySelectorAll("nav [data-view]")) {
    link.ariaCurrent = link.dataset.view === (state.view ?? "") ? "page" : null;
  }
  shown?.leave();
  const view = library.status.pictures ? (VIEWS.get(state.view) ?? explore) : null;
  if (view !== shown || !view) fill(byId("main"), view?.element ?? emptyLibrary());
  shown = view;
  view?.show(state, how);
}

/** New pictures never pull the page from under its reader: only an empty or failed view reloads. */
function onLibraryChange() {
  retryPreviews();
  const isWanting = !shown || !library.status.pictures || shown.isWanting();
  if (!isStarted) route.start(show);
  else if (isWanting && !byId("viewer").open) show(route.current(), { keepPlace: true });
  isStarted = true;
}

const showShortcuts = () => byId("shortcuts").showModal();
const SHORTCUTS = {
  "?": showShortcuts,
  o: () => intake.choose(),
  s: () => shown === explore && route.go({ seed: route.newSeed() }),
};

addEventListener("keydown", (event) => {
  if (!isShortcut(event) || event.defaultPrevented) return;
  SHORTCUTS[event.key]?.();
  shown?.onKey?.(event);
});
byId("keys").addEventListener("click", showShortcuts);
byId("skip").addEventListener("click", () => document.querySelector("main .frame")?.focus());
intake.listen();
watch(onLibraryChange);
