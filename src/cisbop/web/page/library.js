// What the page knows of the library, kept current while the tab is in view.

import * as api from "./api.js";
import { capitalised, counted, fileSize, grouped } from "./format.js";
import { notify, showProgress, withdraw } from "./notices.js";
import { askForToken, useLinkToken } from "./sign-in.js";

const POLL_MS = 2500;
const INDEXING_POLL_MS = 1000;
const PATIENCE_MS = 20_000;

export const MODELS = ["subject", "words"];
export const WRITE_LINK = "the link with the write token, which “cisbop serve” prints";

/** `status` and `offers` answer /api/status and /api/cues. Indexing is at `stage`, or that is null. */
export const library = { status: null, offers: null, stage: null, isWatched: false };
const answers = new Map();

/** Call `onPoll(hasChanged)` each time that the library has answered. */
export async function watch(onPoll) {
  await useLinkToken();
  let seen = null;
  for (;;) {
    try {
      const [status, progress] = await api.persist(poll);
      const stage = stageOf(status, progress);
      const now = JSON.stringify([status.revision, stage]);
      if (now !== seen) {
        library.offers = await api.get("cues");
        answers.clear();
      }
      Object.assign(library, { status, stage, isWatched: progress.watching });
      withdraw("status");
      reportIndexing(progress);
      reportOffline(status.sources);
      onPoll(now !== seen);
      seen = now;
    } catch (error) {
      if (!(error instanceof api.ApiError)) throw error;
      notify("status", "problem", capitalised(error.message));
    }
    await api.pause(library.stage ? INDEXING_POLL_MS : POLL_MS);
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

/** The pictures that still wait for a model. */
const awaitingModels = ({ cues }) => Math.max(...MODELS.map((name) => cues[name]?.missing ?? 0));

/** Of another process's run, only the library itself tells. */
function stageOf(status, progress) {
  if (progress.indexing) return progress.stage;
  if (!status.indexing) return null;
  return awaitingModels(status) ? "models" : "pictures";
}

function reportIndexing({ indexing, done, total, error }) {
  if (error) notify("not-indexed", "problem", `Indexing has stopped: ${error}`);
  else withdraw("not-indexed");
  const { stage, status } = library;
  if (!stage) return withdraw("indexing");
  const waiting = awaitingModels(status);
  const [ready, all] =
    stage === "models"
      ? [status.pictures - waiting, waiting && status.pictures]
      : [done, indexing && total];
  const pictures = all && `${grouped(ready)} of ${counted(all, "picture")}`;
  const text = {
    pictures: `Indexing: ${pictures || "new pictures join as they are read"}`,
    download: `Fetching a model: ${fileSize(done)} of ${fileSize(total)}`,
    models: `Adding the models: ${pictures || "getting ready"}`,
  }[stage];
  showProgress("indexing", text, all ? ready / all : 0);
}

let saidOffline = "";

/** A drive may be away for months, so each change is said once. */
function reportOffline(sources) {
  const [offline, ...others] = sources.flatMap((source) => Object.keys(source.offline));
  const subject = others.length ? `${offline} and ${others.length} more were` : `${offline} was`;
  const text = offline ? `${subject} offline when last indexed. Search still covers it.` : "";
  if (!text) withdraw("offline");
  else if (text !== saidOffline) notify("offline", "problem", text, 10);
  saidOffline = text;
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
  kept(
    "facets",
    {},
    { years: [], cameras: [], lenses: [], keywords: [], fields: [], metadata: {} },
  );

/** The folders directly in `under`, or without it the topmost ones. */
export const folders = async (under) => (await kept("folders", { under }, { folders: [] })).folders;

/** The cue behind a label such as `fourier:low`, or a stand-in with that name. */
export function cueOf(label) {
  const name = label.split(/[:@]/)[0];
  return library.offers.cues.find((cue) => cue.name === name) ?? { name, title: name, meaning: "" };
}
