// The server. URLs are relative, so the page also works under a proxy's prefix.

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
    if (response.ok) return await response[bodyAs]();
  } catch (error) {
    throw error.name === "AbortError" ? error : new ApiError(0, "The server is not answering");
  }
  const refusal = await response.json().catch(() => ({}));
  throw new ApiError(response.status, refusal.detail ?? `The server answered ${response.status}`);
}

export function get(path, parameters = {}, signal = undefined) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  return send(`${path}?${new URLSearchParams(given)}`, { signal });
}

export function post(path, question, signal, bodyAs) {
  const headers = { "content-type": "application/json" };
  return send(path, { method: "POST", headers, body: JSON.stringify(question), signal }, bodyAs);
}

export const upload = (file) => send("uploads", { method: "POST", body: file });

export const signIn = (token) =>
  send("session", { method: "POST", headers: { authorization: `Bearer ${token}` } }, "text");

/** Save the answer to a question as a file. */
export async function download(path, question, name) {
  const url = URL.createObjectURL(await post(path, question, null, "blob"));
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
