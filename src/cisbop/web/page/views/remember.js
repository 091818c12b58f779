// "Find the picture I remember": nine pictures a round, of which the user picks the closest.

import { button, emptyState, fill, h, hint, icon, iconButton, says } from "../dom.js";
import { capitalised, nameOf } from "../format.js";
import { fitted, thumbnail } from "../pictures/preview.js";
import * as route from "../route.js";
import { fetchPicture } from "../uploads.js";
import { leftOut, unusedParts } from "./omissions.js";

const TRAIL_LENGTH = 12;

const round = h("p.eyebrow", { "aria-live": "polite" });
const notes = hint();
const omitted = h("div.omitted");
const nine = h("div.nine", { role: "group", "aria-label": "Pictures to pick from" });
const trail = h("div.trail");
const next = button(".primary", advance, "None is close");
const undo = button("", takeBack, icon("undo"), "Undo");
const restart = () => route.change({ rounds: [], picked: [], seed: route.newSeed() });
const advice = "Pick one or several, by colour, shape or mood. A wrong pick does no lasting harm.";
const heading = h("h1", {}, "Which is closest to the picture you remember?");
const element = h(
  "div.remember",
  {},
  omitted,
  h("div.guide", {}, round, heading, h("p.muted.wide-only", {}, advice), notes),
  nine,
  h("div.controls", {}, next, undo, button("", restart, icon("restart"), "Restart")),
  trail,
);
undo.dataset.repeats = "undo";
next.ariaDisabled = true;

let asking = new AbortController();
/** The pictures on show, or none while the next are on their way. */
let shown = [];
/** Whether those have appeared. A round rules its pictures out, so none counts before that. */
let isSeen = false;

/** The state that this view was last in. */
let latest = null;

const picks = () =>
  route.current().picked.filter((id) => shown.some((picture) => picture.id === id));

function advance() {
  if (!isSeen) return;
  const answered = { shown: shown.map(({ id }) => id), picked: picks() };
  route.change({ rounds: [...route.current().rounds, answered], picked: [] });
}

function takeBack() {
  const { rounds } = route.current();
  if (rounds.length) route.change({ rounds: rounds.slice(0, -1), picked: rounds.at(-1).picked });
}

/** Pick a picture or take the pick back: by default, whichever changes it. */
function pick(picture, isPicked = !picks().includes(picture?.id)) {
  if (!shown.includes(picture)) return;
  const others = picks().filter((id) => id !== picture.id);
  route.note({ picked: isPicked ? [...others, picture.id] : others });
  showPicks();
}

function showPicks() {
  latest = route.current();
  const picked = picks();
  for (const [index, frame] of nine.querySelectorAll(".frame").entries()) {
    frame.ariaPressed = picked.includes(shown[index]?.id);
  }
  const label = ["None is close", "Closer to this"][picked.length] ?? "Closer to these";
  fill(next, label, icon("right"));
  next.ariaDisabled = !isSeen;
}

function pickAndGoOn(picture) {
  pick(picture, true);
  advance();
}

function candidate(picture, index) {
  const { id } = picture;
  const frame = {
    type: "button",
    "aria-label": `Pick ${nameOf(picture)}`,
    "data-repeats": `pick-${id}`,
    onclick: () => pick(picture),
    ondblclick: () => pickAndGoOn(picture),
  };
  const found = { type: "button", onclick: () => route.open(id, "found") };
  return h(
    "div.candidate",
    { "data-id": id },
    fitted(picture, Math.min(innerWidth / 3, 420), [
      h(
        "button.bare.frame",
        frame,
        h("span.mark", {}, h("kbd", {}, `${index + 1}`), icon("check")),
      ),
      iconButton("expand", "Large view", () => route.open(id), ".chip.enlarge"),
      h("button.chip.found", found, "That’s it"),
    ]),
  );
}

async function show(state, _how, query) {
  document.title = "Remember · cisbop";
  const { rounds, seed = route.newSeed() } = state;
  route.note({ seed });
  asking = new AbortController();
  const { signal } = asking;
  const answer = await query.ask("recall", { rounds, seed }, signal).catch((error) => ({ error }));
  if (signal.aborted) return;
  const hadFocus = nine.contains(document.activeElement);
  shown = answer.pictures ?? [];
  round.textContent = `Round ${rounds.length + 1}`;
  fill(omitted, unusedParts(query));
  fill(notes, leftOut(answer));
  fill(nine, shown.length ? shown.map(candidate) : noMore(rounds, answer.error));
  undo.ariaDisabled = !rounds.length;
  showPicks();
  if (hadFocus) nine.querySelector(".frame")?.focus();
  drawTrail(rounds, signal);
  await Promise.allSettled([...nine.querySelectorAll("img")].map((image) => image.decode()));
  if (signal.aborted) return;
  isSeen = shown.length > 0;
  showPicks();
}

function noMore(rounds, error) {
  if (error) {
    const again = button("", route.refresh, "Try again");
    return emptyState(
      "alert",
      "This round cannot be shown",
      says(capitalised(error.message)),
      again,
    );
  }
  if (!rounds.length)
    return emptyState("filter", "Nothing to show", says("No picture passes this filter."));
  return emptyState(
    "search",
    "You have seen every picture",
    says("Undo to look at the last ones again, or restart."),
  );
}

async function drawTrail(rounds, signal) {
  const ids = rounds.flatMap(({ picked }) => picked).slice(-TRAIL_LENGTH);
  const pictures = await Promise.all(ids.reverse().map(fetchPicture));
  if (signal.aborted) return;
  const row = h(
    "div",
    {},
    pictures.map((picture) => thumbnail(picture, 80)),
  );
  fill(trail, ids.length > 0 && [h("h2", {}, "Your picks"), row]);
}

function onKey({ key, target }) {
  if (/^[1-9]$/.test(key)) pick(shown[key - 1]);
  const id = target.closest(".candidate")?.dataset.id ?? picks().at(-1) ?? shown[0]?.id;
  ({ n: advance, u: takeBack, l: () => id && route.open(id) })[key]?.();
}

export const remember = {
  element,
  hasQuery: true,
  show,
  onKey,
  onLibraryChange: () => shown.length || route.refresh(),
  resumeAt(state) {
    const own = state.view === "remember" ? state : latest;
    return own?.rounds.length || own?.picked.length
      ? { ...own, open: null, tab: null, panel: null }
      : null;
  },
  leave() {
    asking.abort();
    [shown, isSeen, next.ariaDisabled] = [[], false, true];
  },
  get gallery() {
    const actions = (picture) =>
      route.current().tab !== "found" && [
        button("", () => pickAndGoOn(picture), icon("right"), "Closer to this"),
        button("", () => route.open(picture.id, "found"), icon("check"), "That’s it"),
      ];
    return { pictures: shown, actions };
  },
};
