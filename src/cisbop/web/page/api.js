// The server. URLs are relative, so the page also works under a proxy's prefix.

import { capitalised } from "./format.js";
import { notify, withdraw } from "./notices.js";

const RETRY_MS = 400;
/** No answer, not signed in yet, too busy, or a proxy that cannot reach the server. */
const PASSING = [0, 401, 429, 502, 503, 504];

/** A refusal with its status, or with status 0 for a server that did not answer. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The answer's body. One that breaks off halfway counts as none. */
async function send(path, options, bodyAs = "json") {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
    if (!waiters.size) withdraw("server");
    if (response.ok) return await response[bodyAs]();
  } catch (error) {
    throw error.name === "AbortError" ? error : new ApiError(0, "The server is not answering");
  }
  const refusal = await response.json().catch(() => ({}));
  throw new ApiError(response.status, refusal.detail ?? `The server answered ${response.status}`);
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Repeat a request that is safe to repeat until the server answers it, or `tries` run out. */
export async function persist(request, tries = Infinity) {
  const waiter = Symbol();
  try {
    for (let attempt = 1; ; attempt++) {
      try {
        return await request();
      } catch (error) {
        if (!PASSING.includes(error.status) || attempt >= tries) throw error;
        if (error.status !== 401) showWaiting(waiter, error);
        await pause(Math.min(attempt * RETRY_MS, 5 * RETRY_MS));
      }
    }
  } finally {
    showWaiting(waiter, null);
  }
}

const waiters = new Set();

/** One notice stands for all the requests that wait, and goes with the last of them. */
function showWaiting(waiter, error) {
  waiters[error ? "add" : "delete"](waiter);
  if (error) notify("server", "problem", `${capitalised(error.message)}. Trying again…`);
  else if (!waiters.size) withdraw("server");
}

/** A lasting notice of a failure. That the server is away stands only until it answers again. */
export const complain = (key, { status, message }) =>
  notify(status === 0 ? "server" : key, "problem", capitalised(message));

export function getOnce(path, parameters = {}, signal = undefined) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  return send(`${path}?${new URLSearchParams(given)}`, { signal });
}

export const get = (...request) => persist(() => getOnce(...request));

/** Sent just once, since it may change something. */
export function post(path, body, signal, bodyAs) {
  const headers = { "content-type": "application/json" };
  return send(path, { method: "POST", headers, body: JSON.stringify(body), signal }, bodyAs);
}

/** A POST that only reads, and so is repeated until it is answered. */
export const ask = (...request) => persist(() => post(...request));

export const upload = (file, signal) => send("uploads", { method: "POST", body: file, signal });

export const signIn = (token) =>
  send("session", { method: "POST", headers: { authorization: `Bearer ${token}` } }, "text");

/** Save the answer to a POST of `body`, or without one to a GET, as a file. */
export async function download(path, body, name) {
  const url = URL.createObjectURL(
    await (body ? ask(path, body, null, "blob") : persist(() => send(path, {}, "blob"))),
  );
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/** The URL of the smallest preview that stays sharp with its long side at `span` CSS pixels. */
export function previewUrl(picture, span = 0) {
  const needed = Math.min(span * devicePixelRatio * 0.85, Math.max(picture.width, picture.height));
  const size = [384, 768].find((side) => side >= needed) ?? 2048;
  return `.${picture.preview}${picture.location ? `&size=${size}` : ""}`;
}

/** Why a picture's preview fails, or null if it no longer does or the server is away. */
export const whyNoPreview = (picture) =>
  send(`pictures/${picture.id}/preview`, {}, "blob").then(
    () => null,
    (error) => (error.status ? error : null),
  );
