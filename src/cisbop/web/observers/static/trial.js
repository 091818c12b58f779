// One trial: three pictures that appear together, and the choice of one (thesis Fig. 8).

const byId = (id) => document.getElementById(id);
const [trial, stage] = [byId("trial"), byId("stage")];
const places = ["top", "left", "right"].map(byId);

const KEYS = { ArrowUp: "top", ArrowLeft: "left", ArrowRight: "right" };
const BUTTONS = { 0: "left", 2: "right" };

export function prepareTrials(study) {
  stage.style.setProperty("--size", `${study.size}px`);
  places[0].disabled = study.task !== "odd-one-out";
  trial.addEventListener("contextmenu", (event) => event.preventDefault());
}

/** The grey field between two trials, with the progress mark. */
export function showBlank(prompt, number, total) {
  stage.classList.add("blank");
  byId("prompt").textContent = prompt;
  byId("count").textContent = `${number} / ${total}`;
  Object.assign(byId("progress"), { max: total, value: number - 1 });
  byId("card").hidden = true;
  trial.hidden = false;
}

/** Show decoded `images` in one frame, and resolve to the choice and how it was made. */
export async function runTrial(study, images) {
  const { top_picture, left_picture, right_picture } = study.texts;
  [top_picture, left_picture, right_picture].forEach((alt, at) => {
    // All pictures shrink alike in a small window, and none is ever enlarged.
    images[at].style.width = `${(100 * images[at].naturalWidth) / study.size}%`;
    places[at].replaceChildren(Object.assign(images[at], { alt }));
  });
  // A browser may drop the pixels of a picture that has waited, as over a break.
  await Promise.allSettled(images.map((image) => image.decode()));
  const onset = await new Promise(requestAnimationFrame);
  stage.classList.remove("blank");
  const listening = new AbortController();
  const listen = (target, type, handler) =>
    target.addEventListener(type, handler, { signal: listening.signal });
  const lapses = watchFocus(listen);
  const { side, input, time } = await choice(listen, onset, study.mouse_buttons);
  listening.abort();
  stage.classList.add("blank");
  for (const image of images) URL.revokeObjectURL(image.src);
  return {
    side,
    input,
    reaction_ms: Math.round(10 * (time - onset)) / 10,
    viewport_width: Math.round(innerWidth),
    viewport_height: Math.round(innerHeight),
    pixel_ratio: Math.round(100 * devicePixelRatio) / 100,
    shown_px: places[0].offsetWidth,
    focus_lost: lapses(),
  };
}

/** Returns the function that says how often the page has lost the focus or been hidden. */
function watchFocus(listen) {
  const isAway = () => document.hidden || !document.hasFocus();
  let away = isAway();
  let lapses = Number(away);
  const note = (now) => {
    lapses += Number(now && !away);
    away = now;
  };
  listen(window, "blur", () => note(true));
  listen(window, "focus", () => note(false));
  listen(document, "visibilitychange", () => note(isAway()));
  return () => lapses;
}

/** A held key, or the second half of a double click, belongs to the trial before. */
function choice(listen, onset, byMouseButtons) {
  return new Promise((resolve) => {
    const choose = (side, input, time) => {
      if (side && !byId(side).disabled && time >= onset) resolve({ side, input, time });
    };
    let press = null;
    listen(window, "keydown", (event) => {
      if (event.repeat || event.altKey || event.ctrlKey || event.metaKey) return;
      choose(KEYS[event.key], "key", event.timeStamp);
    });
    listen(window, "pointerdown", (event) => {
      press = { input: event.pointerType || "mouse", time: event.timeStamp };
    });
    listen(trial, "mousedown", (event) => {
      if (!byMouseButtons || press?.input !== "mouse" || event.detail > 1) return;
      choose(BUTTONS[event.button], "buttons", event.timeStamp);
    });
    for (const place of places) {
      // Only a click tells a tap from a swipe, but the choice was made when it began.
      listen(place, "click", (event) => {
        if (event.detail > 1 || (byMouseButtons && press?.input === "mouse")) return;
        choose(place.id, press?.input ?? "mouse", press?.time ?? event.timeStamp);
      });
    }
  });
}
