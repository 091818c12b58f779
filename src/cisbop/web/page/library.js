// What the page knows of the library, kept current while the tab is in view.

import * as api from "./api.js";
import { emptyState, h } from "./dom.js";
import { capitalised, counted, grouped } from "./format.js";
import { notify, showProgress, withdraw } from "./notices.js";
import { askForToken, useLinkToken } from "./sign-in.js";

const POLL_MS = 2500;
const INDEXING_POLL_MS = 1000;
const PATIENCE_MS = 20_000;

/** `status` and `offers` are the answers of /api/status and /api/cues. */
export const library = { status: null, offers: null, isIndexing: false };
const answers = new Map();

/** Call `onPoll(hasChanged)` each time that the library has answered. */
export async function watch(onPoll) {
  await useLinkToken();
  let seen = null;
  for (;;) {
    try {
      const [status, progress] = await api.persist(poll);
      const isIndexing = status.indexing || progress.indexing;
      // An empty library is shown differently while it is being indexed.
      const now = JSON.stringify([status.pictures || isIndexing, status.cues]);
      if (now !== seen || isIndexing !== library.isIndexing) {
        library.offers = await api.get("cues");
        answers.clear();
      }
      Object.assign(library, { status, isIndexing });
      withdraw("status");
      reportIndexing(progress);
      reportOffline(status.sources);
      onPoll(now !== seen);
      seen = now;
    } catch (error) {
      if (!(error instanceof api.ApiError)) throw error;
      notify("status", "problem", capitalised(error.message));
    }
    await api.pause(library.isIndexing ? INDEXING_POLL_MS : POLL_MS);
    // A hidden tab gets no frames, and so asks nothing.
    await new Promise(requestAnimationFrame);
  }
}

async function poll() {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  try {
    const status = await api.getOnce("status", { skipped: false }, signal);
    return [status, await api.getOnce("progress", {}, signal)];
  } catch (error) {
    if (error.status !== 401) throw error;
    await askForToken();
    return poll();
  }
}

function reportIndexing({ done, total, error }) {
  if (error) notify("not-indexed", "problem", `Indexing has stopped: ${error}`);
  else withdraw("not-indexed");
  if (!library.isIndexing) return withdraw("indexing");
  const amount = total ? `${grouped(done)} of ${counted(total, "picture")}` : null;
  const text = `Indexing: ${amount ?? "new pictures join as they are read"}`;
  showProgress("indexing", text, total ? done / total : 0);
}

function reportOffline(sources) {
  const [offline, ...others] = sources.flatMap((source) => Object.keys(source.offline));
  if (!offline) return withdraw("offline");
  const subject = others.length ? `${offline} and ${others.length} more were` : `${offline} was`;
  notify("offline", "problem", `${subject} offline when last indexed. Search still covers it.`);
}

/** An answer that is kept until the library changes. `otherwise` stands in for a refusal. */
function kept(path, parameters, otherwise) {
  const key = JSON.stringify([path, parameters]);
  const refused = ({ message }) => {
    answers.delete(key);
    notify(path, "problem", capitalised(message), 8);
    return otherwise;
  };
  if (!answers.has(key)) answers.set(key, api.get(path, parameters).catch(refused));
  return answers.get(key);
}

/** The library's years, cameras, lenses and keywords, each as `[{ value, count }]`. */
export const facets = () =>
  kept("facets", {}, { years: [], cameras: [], lenses: [], keywords: [], fields: [] });

/** The folders directly in `under`, or without it the topmost ones. */
export const folders = async (under) => (await kept("folders", { under }, { folders: [] })).folders;

/** What every view shows while the library holds nothing. */
export function emptyLibrary() {
  if (library.isIndexing) {
    const soon = h("p", {}, "They will appear here in a moment.");
    return emptyState("picture", "Reading your pictures", soon);
  }
  return emptyState(
    "picture",
    "No pictures yet",
    h("p", {}, "Add a folder from a terminal. Its pictures appear here as they are read."),
    h("pre", {}, `cisbop index ~/Pictures --library "${library.status.library}"`),
    h("p", {}, "Indexing only reads your files. Nothing is sent anywhere."),
  );
}

/** The cue behind a label such as `fourier:low`, or a stand-in with that name. */
export function cueOf(label) {
  const name = label.split(/[:@]/)[0];
  return library.offers.cues.find((cue) => cue.name === name) ?? { name, title: name, meaning: "" };
}
