// Show the view that the URL names, under the search that it holds.
//
// A view has an `element`, `show(state, how, query)` and `leave()`. It may have `onKey(event)`,
// `onPoll()`, `onLibraryChange()`, a `gallery` for the large view to step through, `hasQuery` if
// it answers the search, and `resumeAt(state)` if its tab leads back to unfinished work.

import { dropStaleClicks } from "./clicks.js";
import { byId, fill, isShortcut } from "./dom.js";
import { drawChips } from "./editors/chips.js";
import { drawPanel } from "./editors/panel.js";
import { drawOffer, drawSearchBox, focusSearchBox } from "./editors/search-box.js";
import { library, watch } from "./library.js";
import { retryPreviews } from "./pictures/preview.js";
import { drawViewer } from "./pictures/viewer.js";
import { forgetExamples, Query, queryFields } from "./query/query.js";
import * as route from "./route.js";
import { showSelectionBar } from "./selection/bar.js";
import { loadSelection } from "./selection/selection.js";
import * as uploads from "./uploads.js";
import { bursts } from "./views/bursts.js";
import { copies } from "./views/copies.js";
import { emptyLibrary } from "./views/empty.js";
import { remember } from "./views/remember.js";
import { search } from "./views/search.js";

const VIEWS = new Map(Object.entries({ remember, copies, bursts }));
const viewOf = (state) => VIEWS.get(state.view) ?? search;
let view = null;
let query = null;
let showing = null;

async function show(state, how) {
  if (how.isOverlay) return drawOverlays(state);
  const own = Symbol();
  showing = own;
  view?.leave();
  if (!state.open) drawViewer(state);
  const next = library.status.pictures ? viewOf(state) : null;
  if (next !== view || !next) fill(byId("main"), next?.element ?? emptyLibrary());
  view = next;
  byId("main").ariaBusy = true;
  const asked = await Query.of(state);
  if (showing !== own) return;
  query = view?.hasQuery ? asked : null;
  drawTabs(state);
  drawSearchBox(state, how);
  drawChips(query, route.current().panel);
  if (!how.keepPanel) drawPanel(query, route.current().panel);
  await view?.show(state, how, query);
  if (showing !== own) return;
  byId("main").ariaBusy = false;
  scrollTo(0, how.scroll);
  drawViewer(route.current(), view?.gallery);
}

function drawOverlays(state) {
  drawChips(query, state.panel);
  drawPanel(query, state.panel, { ifAnother: true });
  drawViewer(state, view?.gallery);
}

/** The search goes along to each view that answers it. */
function drawTabs(state) {
  for (const link of document.querySelectorAll("nav [data-view]")) {
    const target = viewOf(link.dataset);
    const fields = target.hasQuery && queryFields(state);
    const wanted = target.resumeAt?.(state) ?? { view: link.dataset.view, ...fields };
    link.setAttribute("href", route.href(wanted));
    link.ariaCurrent = target === viewOf(state) ? "page" : null;
  }
}

/** New pictures never pull the page from under its reader: each view takes them in its own way. */
function onPoll(hasChanged) {
  retryPreviews();
  drawOffer();
  if (hasChanged) forgetExamples();
  if (!showing) {
    loadSelection();
    route.start(show);
  } else if (hasChanged && !(view && library.status.pictures)) route.refresh();
  else if (hasChanged) view.onLibraryChange?.();
  view?.onPoll?.();
}

const showShortcuts = () => route.showModal(byId("shortcuts"));
const SHORTCUTS = {
  "?": showShortcuts,
  "/": focusSearchBox,
  o: uploads.choose,
  s: () => view === search && route.go({ seed: route.newSeed() }),
};

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || document.querySelector(":modal")) return;
  const { open, panel } = route.current();
  if (event.key === "Escape" && open) route.close();
  else if (event.key === "Escape" && panel) route.showPanel(null);
  else if (open || event.repeat || !isShortcut(event)) return;
  else if (event.key in SHORTCUTS) {
    event.preventDefault();
    SHORTCUTS[event.key]();
  } else view?.onKey?.(event);
});
byId("keys").addEventListener("click", showShortcuts);
byId("skip").addEventListener("click", () => document.querySelector("main .frame")?.focus());
// The bar grows with the search, and whatever sticks below it needs its height.
new ResizeObserver(([{ target }]) => {
  document.documentElement.style.setProperty("--top", `${target.offsetHeight}px`);
}).observe(byId("top"));
dropStaleClicks();
showSelectionBar();
uploads.listen();
watch(onPoll);
