// What the Copies and Bursts views share: start a search, wait for it, and show its pages.

import * as api from "../api.js";
import { button, emptyState, fill, h, icon, keepingFocus, says } from "../dom.js";
import { capitalised, counted } from "../format.js";
import { library } from "../library.js";
import { moveFocus } from "./group_card.js";
import { undo, undoBar } from "./setting_aside.js";

const POLL_MS = 500;
const PAGE = 20;
const MOST = 1000;

const gist = (found) => JSON.stringify({ ...found, finished: null, progress: null });

/**
 * A view of the search at `path`. `parts` gives its `noun` and `symbol`, the `invitation` to start,
 * `parameters(state)` for the server, and `findings(found, state)`, which draws what stands.
 */
export function searchView(path, parts) {
  const element = h("div.copies");
  const draw = (...children) => keepingFocus(element, () => fill(element, children));
  let asking = new AbortController();
  let shown = { state: {}, count: PAGE };
  let latest = null;
  let isAsking = false;

  /** Every page so far, asked for again, since a decision or a move shifts them all. */
  async function ask(signal) {
    const parameters = parts.parameters(shown.state);
    const page = (offset) =>
      api.get(path, { ...parameters, offset, n: Math.min(shown.count - offset, MOST) }, signal);
    let found = await page(0);
    while (found.next !== null && found.next < shown.count) {
      const more = await page(found.next);
      found = { ...more, groups: [...found.groups, ...more.groups] };
    }
    return found;
  }

  /** With `ifChanged`, a page that is up to date is left alone. */
  async function refresh({ ifChanged = false } = {}) {
    asking.abort();
    asking = new AbortController();
    const { signal } = asking;
    isAsking = true;
    try {
      let found = await ask(signal);
      while (found.state === "running" && !found.finished) {
        latest = null;
        drawProgress(found.progress);
        await api.pause(POLL_MS);
        found = await ask(signal);
      }
      const before = gist(latest);
      const isBehind = library.stage === "pictures" || found.behind || found.state === "running";
      latest = { ...found, isBehind };
      if (!ifChanged || gist(latest) !== before) redraw();
    } catch (error) {
      if (signal.aborted) return;
      latest = null;
      draw(failure(error.message));
    } finally {
      isAsking &&= signal !== asking.signal;
    }
  }

  function redraw() {
    if (latest.error) draw(failure(latest.error));
    else if (!latest.finished) draw(invitation(latest));
    else draw(parts.findings(latest, shown.state), moreButton(latest), undoBar(view));
  }

  async function look(options) {
    try {
      await api.post(path, options);
    } catch (error) {
      return draw(failure(error.message));
    }
    return refresh();
  }

  function moreButton({ next }) {
    const showMore = () => {
      shown.count += PAGE;
      refresh();
    };
    return next !== null && button("", showMore, "Show more");
  }

  function invitation(found) {
    const start = button(".primary", () => look(), `Look for ${parts.noun}`);
    const title = `Find the ${parts.noun} in your library`;
    return emptyState(parts.symbol, title, parts.invitation(found), start);
  }

  function failure(cause) {
    const again = button("", () => look(), "Try again");
    return emptyState("alert", `Cannot look for ${parts.noun}`, says(capitalised(cause)), again);
  }

  function drawProgress(value) {
    if (!element.querySelector("progress")) {
      const note = says("A large library takes minutes. You can leave this page and come back.");
      const bar = h("progress", { "aria-label": "Progress" });
      draw(emptyState(parts.symbol, `Looking for ${parts.noun}`, bar, note));
    }
    element.querySelector("progress").value = value;
  }

  function show(state) {
    document.title = `${capitalised(parts.noun)} · cisbop`;
    const asked = (each) => JSON.stringify(parts.parameters(each));
    shown = { state, count: asked(state) === asked(shown.state) ? shown.count : PAGE };
    return refresh();
  }

  function leave() {
    asking.abort();
    for (const dialog of document.querySelectorAll("dialog.side-by-side, .plan")) dialog.close();
  }

  const onKey = (event) => (event.key === "u" ? undo(view) : moveFocus(element, event));
  const onPoll = () => isAsking || element.ariaBusy || refresh({ ifChanged: true });
  const view = { element, show, leave, refresh, redraw, look, onKey, onPoll };
  return view;
}

/** The list follows the library by itself, but not a sidecar or a tag that no index has seen. */
export const lookAgain = (view, { isBehind }) =>
  button("", () => view.look(), icon("restart"), isBehind ? "Still looking…" : "Look again");

/** That there are none is said only if nothing is still to come, left out, moved or decided. */
export function nothingFound(view, found, noun, why) {
  const again = lookAgain(view, found);
  if (found.isBehind) {
    return emptyState("restart", `No ${noun} so far`, says("Your pictures are still being read."));
  }
  if (found.left_out) {
    const cause = says("Files have changed, gone or could not be read. They are listed below.");
    return emptyState("alert", "No group is left to show", cause, again);
  }
  if (found.moved.files || found.decisions)
    return emptyState("check", `No ${noun} are left`, again);
  return emptyState("check", `No ${noun}`, says(why), again);
}

/** The files that could not be read, or have changed since indexing, each with its reason. */
export function leftOut({ left_out: count, problems }) {
  if (!count) return null;
  const summary = `${counted(count, "file")} could not be compared`;
  const rest = count - problems.length;
  return h(
    "details.left-out",
    { open: count <= 3 },
    h("summary", {}, summary),
    says("Plug in any missing drive, or run “cisbop index” for files that have changed."),
    h(
      "ul",
      {},
      problems.map(({ location, reason }) => h("li", {}, `${location}: ${reason}`)),
      rest > 0 && h("li", {}, `${counted(rest, "file")} not named here`),
    ),
  );
}
