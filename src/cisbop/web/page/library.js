// What the page knows of the library, kept current while the tab is in view.

import * as api from "./api.js";
import { byId, emptyState, h } from "./dom.js";
import { counted } from "./format.js";
import { notify, withdraw } from "./notices.js";

const POLL_MS = 2500;
const PATIENCE_MS = 20_000;

/** `status` and `offers` are the answers of /api/status and /api/cues. */
export const library = { status: null, offers: null };

/** Call `onChange` when the library first answers, has changed, or is back after an absence. */
export async function watch(onChange) {
  const fromLink = new URLSearchParams(location.hash.slice(1)).get("token");
  if (fromLink) {
    history.replaceState(null, "", location.pathname + location.search);
    await api.signIn(fromLink).catch(() => {});
  }
  let seen = null;
  for (;;) {
    try {
      const status = await api.get("status", { skipped: false }, AbortSignal.timeout(PATIENCE_MS));
      const now = JSON.stringify([status.pictures, status.indexing, status.cues]);
      if (now !== seen) library.offers = await api.get("cues");
      library.status = status;
      report(status);
      if (now !== seen) onChange();
      seen = now;
    } catch (error) {
      if (!(error instanceof api.ApiError)) throw error;
      seen = null;
      if (error.status === 401) {
        await askForToken();
        continue;
      }
      notify("server", "problem", `${error.message}. Trying again…`);
    }
    // A hidden tab gets no frames, and so asks nothing.
    await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), POLL_MS));
  }
}

function report({ pictures, indexing, sources }) {
  withdraw("server");
  byId("count").textContent = counted(pictures, "picture");
  if (indexing) notify("indexing", "busy", "Indexing: new pictures join as they are read");
  else withdraw("indexing");
  const [offline, ...others] = sources.flatMap((source) => Object.keys(source.offline));
  if (!offline) return withdraw("offline");
  const subject = others.length ? `${offline} and ${others.length} more were` : `${offline} was`;
  notify("offline", "problem", `${subject} offline when last indexed. Search still covers it.`);
}

function askForToken() {
  const dialog = byId("sign-in");
  dialog.oncancel = (event) => event.preventDefault();
  dialog.showModal();
  // A link with the token differs from this page's only after the #, and so loads nothing.
  addEventListener("hashchange", () => location.reload(), { once: true });
  return new Promise((resolve) => {
    dialog.querySelector("form").onsubmit = async (event) => {
      event.preventDefault();
      try {
        await api.signIn(event.target.elements.token.value.trim());
        event.target.reset();
        dialog.close();
        resolve();
      } catch (error) {
        byId("sign-in-error").textContent =
          error.status === 401 ? "That is not this library's token." : error.message;
      }
    };
  });
}

/** What every view shows while the library holds nothing. */
export function emptyLibrary() {
  if (library.status.indexing) {
    const soon = h("p", {}, "They will appear here in a moment.");
    return emptyState("picture", "Reading your pictures", soon);
  }
  return emptyState(
    "picture",
    "No pictures yet",
    h("p", {}, "Add a folder from a terminal. Its pictures appear here as they are read."),
    h("pre", {}, `cisbop index ~/Pictures --library "${library.status.library}"`),
    h("p", {}, "Your files are only ever read: never changed, moved or sent anywhere."),
  );
}

/** The cue behind a label such as `fourier:low`, or a stand-in with that name. */
export function cueOf(label) {
  const name = label.split(/[:@]/)[0];
  return library.offers.cues.find((cue) => cue.name === name) ?? { name, title: name, meaning: "" };
}
