// The server, asked until it answers. It takes a repeated request as one.

import { forget, forgetAll, randomHex, recall, remember } from "./memory.js";

const PATIENCE_MS = 30_000;
const SILENCE_MS = 2500;
const LONGEST_PAUSE_MS = 3000;
const TRY_AGAIN = new Set([408, 425, 429]);

/** The server has understood, and said no. */
export class Refusal extends Error {}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The server answers, but its disk does not. */
class Unsaved extends Error {}

/** The status for a picture that is missing or damaged, so that asking again would not help. */
export const BROKEN = 410;

const notice = document.getElementById("offline");
let texts = { offline: notice.textContent, unsaved: notice.textContent };
// For each request that is in trouble, the name of the text that explains it.
const troubles = new Map();

export function useTexts(given) {
  texts = given;
}

function report(request, trouble) {
  if (trouble) troubles.set(request, trouble);
  else troubles.delete(request);
  const [first] = troubles.values();
  if (first) notice.textContent = texts[first];
  notice.hidden = !first;
}

async function attempt(url, read, options) {
  const response = await fetch(url, {
    ...options,
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (response.ok) return read(response);
  // Only our own server answers in JSON. Anything else is a proxy that has lost it.
  const { detail } = await response.json();
  if (response.status === 503) throw new Unsaved(detail);
  if (response.status >= 500 || TRY_AGAIN.has(response.status)) throw new Error(detail);
  throw Object.assign(new Refusal(detail), { status: response.status });
}

/** `read(response)`, however many attempts that takes. */
async function persist(url, read, options) {
  const request = Symbol(url);
  const silence = setTimeout(() => troubles.has(request) || report(request, "offline"), SILENCE_MS);
  try {
    for (let pause = 250; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        return await attempt(url, read, options);
      } catch (error) {
        if (error instanceof Refusal) throw error;
        report(request, error instanceof Unsaved ? "unsaved" : "offline");
      }
      await sleep(pause);
    }
  } finally {
    clearTimeout(silence);
    report(request, null);
  }
}

const asJson = (response) => response.json();

const posting = (body) => ({
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify(body),
});

async function asImage(response) {
  const image = new Image();
  image.dataset.observer = response.headers.get("observer");
  image.src = URL.createObjectURL(await response.blob());
  await image.decode().catch(() => {
    throw Object.assign(new Refusal("a picture is damaged"), { status: BROKEN });
  });
  return image;
}

export const fetchStudy = () => persist("api/study", asJson);

/** The id under which another tab, or an earlier visit, has begun without one in its link. */
export const fetchAnonymousId = () => persist("api/anonymous", asJson);

/** Where this browser keeps what it knows of the study. A copy may be served at another path. */
export const storageKey = (study) =>
  `cisbop/${study.id}${location.pathname.replace(/\/[^/]*$/, "")}`;

/** One participant's dealings with the server. A standing is `{ answered }`, and more at the end. */
export class Session {
  constructor(study, participant) {
    this.participant = participant;
    this.key = `${storageKey(study)}/${participant}`;
    this.query = new URLSearchParams({ participant });
  }

  /** The standing, or null before consent. An answer that a reload cut off is sent first. */
  async resume() {
    const standing = await persist(`api/session?${this.query}`, asJson);
    if (!standing) return null;
    forget(this.#unsent(standing.answered));
    const unsent = recall(this.#unsent(standing.answered + 1));
    return unsent ? this.answer(unsent) : standing;
  }

  async consent(recruitment) {
    const key = `${this.key}/secret`;
    const secret = recall(key) ?? remember(key, randomHex(32));
    const { participant } = this;
    const body = posting({ participant, secret, ...recruitment });
    const { answered } = await persist("api/consent", asJson, body);
    // After a withdrawal the id starts again, with other trials than an unsent answer was for.
    if (answered === 0) forgetAll(this.#unsent(""));
    const standing = await this.resume();
    if (!standing)
      throw Object.assign(new Refusal("the cookie was not kept"), {
        status: 403,
      });
    // From here on only the cookie holds it, out of every script's reach.
    forget(key);
    return standing;
  }

  /** `{ kept, erasable }`: what the server holds under this id from an earlier consent. */
  earlier() {
    return persist(`api/earlier?${this.query}`, asJson);
  }

  async withdraw() {
    await persist(`api/withdrawal?${this.query}`, asJson, posting({}));
    forgetAll(`${this.key}/`);
  }

  /** Resolves to the new standing once the answer is on the server's disk. */
  async answer(choice) {
    const key = this.#unsent(choice.trial);
    const first = recall(key) ?? remember(key, choice);
    try {
      const standing = await persist(`api/answers?${this.query}`, asJson, posting(first));
      forget(key);
      return standing;
    } catch (error) {
      // After a reset of the id it can still be delivered. Otherwise it never could.
      if (error.status !== 403) forget(key);
      throw error;
    }
  }

  /** A trial's three pictures, decoded: top, left and right. */
  pictures(trial) {
    const url = (place) => `api/trials/${trial}/${place}?${this.query}`;
    return Promise.all(["top", "left", "right"].map((place) => persist(url(place), asImage)));
  }

  #unsent(trial) {
    return `${this.key}/answer/${trial}`;
  }
}
