// The search that a URL stands for: its parts, its filter, and the request that asks for it.

import * as api from "../api.js";
import { library } from "../library.js";
import * as route from "../route.js";
import { fetchPicture } from "../uploads.js";
import { fittedPalette } from "./palette.js";
import { readSketch, sketchFile } from "./sketch.js";

/** The kinds of part, by their names in the API's `weights`. */
export const PART_TITLES = {
  examples: "Pictures",
  words: "Words",
  palette: "Colours",
  sketch: "Sketch",
};
const USUAL_WEIGHT = 50;

/** The fields of a state that make up its search, and that go with it from view to view. */
export function queryFields(state) {
  const { like, unlike, match, text, palette, sketch, cues, weights, where, under } = state;
  return { like, unlike, match, text, palette, sketch, cues, weights, where, under };
}

const present = (examples) => examples.filter(({ gone }) => !gone);

/** The examples' pictures by id. They are fetched again after a refusal or a change. */
const known = new Map();

export const forgetExamples = () => known.clear();

async function withPicture({ id, region, name }) {
  const picture = known.get(id) ?? (await fetchPicture(id));
  if (!picture.gone) known.set(id, picture);
  return { ...picture, region, name };
}

export class Query {
  /** The query of a state, with each example's picture. */
  static async of(state) {
    const sides = [state.like, state.unlike].map((side) => Promise.all(side.map(withPicture)));
    return new Query(state, ...(await Promise.all(sides)));
  }

  constructor(state, like, unlike) {
    Object.assign(this, queryFields(state), { like, unlike });
    /** The examples that are still there. The search carries on without the others. */
    this.examples = present(like);
    this.gone = [...like, ...unlike].filter(({ gone }) => gone);
    /** Whether pictures are compared with pictures, which is all that `cues` has a say in. */
    this.usesCues = state.view === "remember" || present([...like, ...unlike]).length > 0;
    this.lacksWords = Boolean(this.text) && !library.offers.words.ready;
    const given = {
      examples: this.examples.length,
      words: this.text && !this.lacksWords,
      palette: this.palette,
      sketch: readSketch(this.sketch).some(Boolean),
    };
    /** The names of the parts that rank the pictures. */
    this.parts = Object.keys(given).filter((part) => given[part]);
  }

  get isFiltered() {
    return this.where.length + this.under.length > 0;
  }

  /** Whether something was asked for that cannot be searched by just now. */
  get isIncomplete() {
    return this.lacksWords || this.gone.length > 0;
  }

  /** Each part's weight, from 1 to 100. In a URL they are written `words=80,examples=30`. */
  get partWeights() {
    const given = new Map((this.weights ?? "").split(",").map((entry) => entry.split("=")));
    const weight = (part) => Math.min(Math.max(given.get(part), 1), 100) || USUAL_WEIGHT;
    return Object.fromEntries(this.parts.map((part) => [part, weight(part)]));
  }

  get filter() {
    return { where: this.where, under: this.under.length ? this.under : undefined };
  }

  /** POST the query to /api/search or /api/recall, with `more` fields. */
  async ask(path, more, signal) {
    try {
      return await this.#send(path, more, signal);
    } catch (error) {
      if (signal.aborted || !(this.like.length + this.unlike.length)) throw error;
      // An example may have gone meanwhile. Fetching an upload sends it again, if this tab can.
      known.clear();
      const { gone } = await Query.of(this);
      if (gone.length > this.gone.length && !signal.aborted) route.refresh();
      return this.#send(path, more, signal);
    }
  }

  #send(path, more, signal) {
    const given = ({ id, region }) => (region ? { picture: id, region } : id);
    const has = (part) => this.parts.includes(part) || undefined;
    const request = {
      like: this.examples.map(given),
      unlike: this.parts.length ? present(this.unlike).map(given) : [],
      match: this.match,
      text: has("words") && this.text,
      palette: has("palette") && fittedPalette(this.palette),
      cues: this.cues,
      weights: this.weights && this.parts.length > 1 ? this.partWeights : undefined,
      ...this.filter,
      ...more,
    };
    // The sketch is sent each time, so that it outlives a restart of the server.
    return api.persist(async () => {
      const sketch = has("sketch") && (await api.upload(await sketchFile(this.sketch), signal)).id;
      return api.post(path, { ...request, sketch }, signal);
    });
  }
}
