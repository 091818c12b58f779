// Frames that were taken within seconds and look alike, sharpest first.

import { h } from "../dom.js";

const element = h("div.copies");

export const bursts = { element, show: () => {}, leave: () => {}, isWanting: () => false };
