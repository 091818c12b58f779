// The offer to add the models, which know what a picture shows.

import * as api from "./api.js";
import { button, h, hint } from "./dom.js";
import { library, WRITE_LINK } from "./library.js";

const AGAIN_MS = 3000;

export const isAddingModels = () => ["download", "models"].includes(library.stage);

async function add({ currentTarget }) {
  currentTarget.ariaDisabled = true;
  await api.post("models", {}).catch((error) => api.complain("models", error));
  await api.pause(AGAIN_MS);
  currentTarget.ariaDisabled = false;
}

/** What it takes, and the one button or command that does it. */
export function modelsOffer() {
  const { cost, command } = library.offers.models;
  if (isAddingModels()) return hint("The models are being added.");
  const what = `Two models let you search by what pictures show. Adding them takes ${cost}.`;
  const how = library.status.may_write
    ? h("div.buttons", {}, button(".small.primary", add, "Add the models"))
    : [hint(`Open ${WRITE_LINK}, or run this once:`), h("pre", {}, command)];
  return [h("p", {}, what), how, hint("They run on your own machine. English works best.")];
}
