// "Find the picture I remember": nine pictures a round, of which the user picks the closest.

import * as api from "../api.js";
import { button, emptyState, fill, h, icon } from "../dom.js";
import { capitalised, counted, nameOf } from "../format.js";
import { fetchExamples } from "../parts/board.js";
import { paletteBar, readPalette } from "../parts/picker.js";
import { fitted, image } from "../pictures/preview.js";
import { openViewer } from "../pictures/viewer.js";
import * as route from "../route.js";

const TRAIL_LENGTH = 12;

const round = h("p.eyebrow", { "aria-live": "polite" });
const nine = h("div.nine", { role: "group", "aria-label": "Pictures to pick from" });
const trail = h("div.trail");
const next = button(".primary", advance);
const undo = button("", takeBack, icon("undo"), "Undo");
const restart = button(
  "",
  () => route.change({ rounds: [], seed: route.newSeed() }),
  icon("restart"),
  "Restart",
);
const element = h(
  "div.remember",
  {},
  h(
    "div.guide",
    {},
    round,
    h("h1", {}, "Which is closest to the picture you remember?"),
    h(
      "p.muted",
      {},
      "Pick one or several, by colour, shape or mood. A wrong pick does no lasting harm.",
    ),
  ),
  nine,
  h("div.controls", {}, next, undo, restart),
  trail,
);

let asking = new AbortController();
/** The pictures on show, or none while the next are on their way. */
let shown = [];
let picked = new Set();
let hasFailed = false;

function advance() {
  if (!shown.length) return;
  const answered = { shown: shown.map(({ id }) => id), picked: [...picked] };
  route.change({ rounds: [...route.current().rounds, answered] });
}

function takeBack() {
  const { rounds } = route.current();
  if (rounds.length)
    route.change({ rounds: rounds.slice(0, -1) }, { picked: rounds.at(-1).picked });
}

function toggle(index) {
  const id = shown[index]?.id;
  if (id !== undefined && !picked.delete(id)) picked.add(id);
  showPicks();
}

function showPicks() {
  for (const [index, frame] of nine.querySelectorAll(".frame").entries()) {
    frame.ariaPressed = picked.has(shown[index]?.id);
  }
  fill(
    next,
    picked.size ? `Closer to ${picked.size > 1 ? "these" : "this"}` : "None is close",
    icon("right"),
  );
}

function candidate(picture, index) {
  const banner = `Found in ${counted(route.current().rounds.length + 1, "round")}`;
  const pick = {
    type: "button",
    "aria-label": `Pick ${nameOf(picture)}`,
    onclick: () => toggle(index),
    ondblclick: () => {
      picked.add(picture.id);
      advance();
    },
  };
  const found = { type: "button", onclick: () => openViewer([picture], 0, { banner }) };
  return h(
    "div.candidate",
    { "data-id": picture.id },
    fitted(picture, Math.min(innerWidth / 3, 420), [
      h("button.bare.frame", pick, h("span.mark", {}, h("kbd", {}, `${index + 1}`), icon("check"))),
      h("button.chip.found", found, "That’s it"),
    ]),
  );
}

async function show(given, how) {
  document.title = "Remember · cisbop";
  const state = { ...given, seed: given.seed ?? route.newSeed() };
  route.note(state);
  const { rounds, like, palette, cues, under, seed } = state;
  asking = new AbortController();
  const { signal } = asking;
  shown = [];
  nine.ariaBusy = true;
  const question = { rounds, like, palette, cues, under, seed };
  const answer = await api.post("recall", question, signal).catch((error) => ({ error }));
  if (signal.aborted) return;
  const hadFocus = nine.contains(document.activeElement);
  [shown, picked, hasFailed] = [answer.pictures ?? [], new Set(how.picked), Boolean(answer.error)];
  round.textContent = `Round ${rounds.length + 1}`;
  fill(nine, shown.length ? shown.map(candidate) : noMore(answer.error));
  nine.ariaBusy = false;
  next.disabled = !shown.length;
  undo.ariaDisabled = !rounds.length;
  showPicks();
  if (hadFocus) nine.querySelector(".frame")?.focus();
  drawTrail(state, signal);
}

function noMore(error) {
  if (error)
    return emptyState(
      "alert",
      "This round cannot be shown",
      h("p", {}, capitalised(error.message)),
    );
  const why = h("p", {}, "Undo to look at the last ones again, or restart.");
  return emptyState("search", "You have seen every picture", why);
}

async function drawTrail({ rounds, like, palette }, signal) {
  const picks = rounds.flatMap((each) => each.picked).slice(-TRAIL_LENGTH);
  const [starts, latest] = await Promise.all(
    [like.slice(0, TRAIL_LENGTH), picks].map(fetchExamples),
  );
  if (signal.aborted) return;
  const row = (pictures) =>
    h(
      "div",
      {},
      pictures.filter(({ gone }) => !gone).map((picture) => image(picture, 80)),
    );
  fill(
    trail,
    (like.length > 0 || palette) && [
      h("h2", {}, "Starting from"),
      like.length > 0 && row(starts),
      palette && paletteBar(readPalette(palette)),
    ],
    picks.length > 0 && [h("h2", {}, "Your picks"), row(latest.reverse())],
  );
}

function onKey({ key, repeat }) {
  if (repeat) return;
  if (/^[1-9]$/.test(key)) toggle(key - 1);
  ({ n: advance, u: takeBack })[key]?.();
}

export const remember = {
  element,
  show,
  onKey,
  leave: () => asking.abort(),
  isWanting: () => hasFailed,
};
