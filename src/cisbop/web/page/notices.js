// Short messages at the foot of the page. Each has a key, and replaces the one that had it before.

import { byId, h, icon, iconButton } from "./dom.js";

const shown = new Map();

/** `kind` is "busy" or "problem". Without `seconds` it stays until it is withdrawn. */
export function notify(key, kind, text, seconds) {
  const earlier = shown.get(key);
  if (earlier?.kind === kind && !seconds) {
    // Reworded in place, so that a notice that was dismissed stays away.
    const words = earlier.element.querySelector("p");
    if (words.textContent !== text) words.textContent = text;
    return;
  }
  withdraw(key);
  const mark = kind === "busy" ? h("span.spinner") : icon("alert");
  const dismiss = iconButton("close", "Dismiss", () => element.remove());
  const element = h(`div.notice.is-${kind}`, {}, mark, h("p", {}, text), dismiss);
  byId("notices").append(element);
  shown.set(key, { element, kind, timer: seconds && setTimeout(withdraw, seconds * 1000, key) });
}

export function withdraw(key) {
  shown.get(key)?.element.remove();
  clearTimeout(shown.get(key)?.timer);
  shown.delete(key);
}

/** A busy notice with a bar that is filled to `share`, from 0 to 1. */
export function showProgress(key, text, share) {
  notify(key, "busy", text);
  const { element } = shown.get(key);
  // A screen reader would otherwise read out each step.
  element.ariaLive = "off";
  element.style.setProperty("--done", `${100 * share}%`);
}
