// What the Copies and Bursts views share: start a search, wait for it, and show its pages.

import * as api from "../api.js";
import { button, emptyState, fill, h, icon, keepingFocus } from "../dom.js";
import { capitalised, counted, dimensions, fileSize, moment, nameOf } from "../format.js";
import { fitted, place } from "../pictures/preview.js";

const POLL_MS = 500;
const PAGE = 20;
const MOST = 1000;

export const says = (text) => h("p", {}, text);

/**
 * A view of the search at `path`. `parts` gives its `noun` and `symbol`, the `invitation` to start,
 * `parameters(state)` for the server, and `findings(found, state)`, which draws a finished search.
 */
export function searchView(path, parts) {
  const element = h("div.copies");
  const draw = (...children) => keepingFocus(element, () => fill(element, children));
  let asking = new AbortController();
  let shown = { state: {}, count: PAGE };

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

  async function refresh() {
    asking.abort();
    asking = new AbortController();
    const { signal } = asking;
    try {
      let found = await ask(signal);
      while (found.state === "running") {
        drawProgress(found.progress);
        await api.pause(POLL_MS);
        found = await ask(signal);
      }
      if (found.state === "done") draw(parts.findings(found, shown.state), moreButton(found));
      else draw(found.error ? failure(found.error) : invitation(found));
    } catch (error) {
      if (!signal.aborted) draw(failure(error.message));
    }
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
    document.querySelector("dialog.side-by-side")?.close();
  }

  return { element, show, leave, refresh, look };
}

export const lookAgain = (onclick) => button("", onclick, icon("restart"), "Look again");

/** The files that could not be read, or have changed since the search, each with its reason. */
export function leftOut({ left_out: count, problems, finished }) {
  if (!count) return null;
  const summary = `${counted(count, "file")} changed, went or could not be read`;
  const rest = count - problems.length;
  return h(
    "details.left-out",
    { open: count <= 3 },
    h("summary", {}, summary),
    says(`The counts leave these out. The search was on ${moment(finished)}.`),
    h(
      "ul",
      {},
      problems.map(({ location, reason }) => h("li", {}, `${location}: ${reason}`)),
      rest > 0 && h("li", {}, `${counted(rest, "file")} not named here`),
    ),
  );
}

/** One file of a group: its preview, which calls `onOpen`, and what is said of it. */
export function member(picture, onOpen, verdict, action) {
  const open = { type: "button", "aria-label": `Compare ${nameOf(picture)}`, onclick: onOpen };
  const facts = h("small", {}, `${dimensions(picture)} · ${fileSize(picture.size)}`);
  return h(
    "li",
    {},
    h("button.bare.frame", open, fitted(picture, 260)),
    h("div", {}, verdict, facts, place(picture.location), action),
  );
}
