// The server. URLs are relative, so the page also works under a proxy's prefix.

/** A refusal with its status, or with status 0 for a server that did not answer. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function send(path, options) {
  let response;
  try {
    response = await fetch(`api/${path}`, options);
  } catch (error) {
    throw error.name === "AbortError" ? error : new ApiError(0, "The server is not answering");
  }
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new ApiError(response.status, refusal.detail ?? `The server answered ${response.status}`);
}

export async function get(path, parameters = {}, signal = undefined) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  return (await send(`${path}?${new URLSearchParams(given)}`, { signal })).json();
}

function sendJson(path, question, signal) {
  const headers = { "content-type": "application/json" };
  return send(path, { method: "POST", headers, body: JSON.stringify(question), signal });
}

export const post = async (path, question, signal) =>
  (await sendJson(path, question, signal)).json();

export const upload = async (file) =>
  (await send("uploads", { method: "POST", body: file })).json();

export const signIn = (token) =>
  send("session", { method: "POST", headers: { authorization: `Bearer ${token}` } });

/** Save the answer to a question as a file. */
export async function download(path, question, name) {
  const url = URL.createObjectURL(await (await sendJson(path, question)).blob());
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
  send(`pictures/${picture.id}/preview`).then(
    () => null,
    (error) => (error.status ? error : null),
  );
