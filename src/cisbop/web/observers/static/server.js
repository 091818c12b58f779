// The server, asked until it answers. It takes a repeated request as one.

import { forget, randomHex, recall, remember } from "./memory.js";

const PATIENCE_MS = 30_000;
const LONGEST_PAUSE_MS = 3000;
const TRY_AGAIN = new Set([408, 425, 429]);

/** The server has understood, and said no. */
export class Refusal extends Error {}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

let failing = 0;

function countFailing(change) {
  failing += change;
  document.getElementById("offline").hidden = failing === 0;
}

async function attempt(url, read, options) {
  const response = await fetch(url, {
    ...options,
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (response.ok) return read(response);
  if (response.status >= 500 || TRY_AGAIN.has(response.status)) throw new Error("not now");
  // Only our own server answers in JSON. Anything else is a proxy that has lost it.
  const { detail } = await response.json();
  throw Object.assign(new Refusal(detail), { status: response.status });
}

/** `read(response)`, however many attempts that takes. */
async function persist(url, read, options) {
  let counted = false;
  try {
    for (let pause = 250; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        return await attempt(url, read, options);
      } catch (error) {
        if (error instanceof Refusal) throw error;
      }
      if (!counted) countFailing(+1);
      counted = true;
      await sleep(pause);
    }
  } finally {
    if (counted) countFailing(-1);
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
  image.src = URL.createObjectURL(await response.blob());
  await image.decode();
  return image;
}

export const fetchStudy = () => persist("api/study", asJson);

/** One participant's dealings with the server. A standing is `{ answered }`, and more at the end. */
export class Session {
  constructor(study, participant) {
    this.participant = participant;
    this.key = `cisbop/${study.id}/${participant}`;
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
    await persist("api/consent", asJson, posting({ participant, secret, ...recruitment }));
    const standing = await this.resume();
    if (!standing)
      throw Object.assign(new Refusal("the cookie was not kept"), {
        status: 403,
      });
    // From here on only the cookie holds it, out of every script's reach.
    forget(key);
    return standing;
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
