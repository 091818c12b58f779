// The page's whole state lives in its URL, so that back, reload and links work.

const TEXTS = ["view", "match", "palette", "cues", "under", "kind"];
let listener = () => {};

const asId = (text) => (/^\d{1,15}$/.test(text) ? Number(text) : text);
const split = (text, separator) => (text ? text.split(separator) : []);

/** A round is written as its ids between dots, with a star before each that was picked. */
function readRound(text) {
  const marks = split(text, ".");
  const ids = (some) => some.map((mark) => Number(mark.replace("*", "")));
  return { shown: ids(marks), picked: ids(marks.filter((mark) => mark.startsWith("*"))) };
}

const writeRound = ({ shown, picked }) =>
  shown.map((id) => (picked.includes(id) ? `*${id}` : id)).join(".");

export function current() {
  const given = new URLSearchParams(location.search);
  return {
    ...Object.fromEntries(TEXTS.map((name) => [name, given.get(name) || undefined])),
    like: split(given.get("like"), ",").map(asId),
    unlike: split(given.get("unlike"), ",").map(asId),
    rounds: split(given.get("rounds"), "_").map(readRound),
    seed: Number.parseInt(given.get("seed"), 10) || undefined,
  };
}

export function href({ view, like = [], unlike = [], rounds = [], ...rest }) {
  const lists = { like: like.join(), unlike: unlike.join() };
  const fields = { view, ...lists, ...rest, rounds: rounds.map(writeRound).join("_") };
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  // These are legal in a query, and easier on the eye unescaped.
  return `?${String(query).replace(/%(2C|3A|3D|40|2F)/g, decodeURIComponent)}`;
}

/** Show a state, or a URL from `href`. `how` may hold `replace`, and hints for the view. */
export function go(target, how = {}) {
  const url = typeof target === "string" ? target : href(target);
  history[how.replace || url === (location.search || "?") ? "replaceState" : "pushState"](
    null,
    "",
    url,
  );
  listener(current(), how);
}

export const change = (fields, how) => go({ ...current(), ...fields }, how);

/** Put fields in the URL without showing anything anew. */
export const note = (fields) => history.replaceState(null, "", href({ ...current(), ...fields }));

export const newSeed = () => 1 + Math.floor(Math.random() * 999_999);

/** The state of a new search, which keeps only the choice of cues and folder. */
export function searchFor(fields) {
  const { cues, under } = current();
  return { ...fields, cues, under };
}

let isDragging = false;
let pending = null;

/** Follow a slider a few times a second. One drag makes one entry in the history. */
export function follow(fields, isLast) {
  const flush = () => {
    const wanted = pending;
    pending = null;
    if (!wanted) return;
    change(wanted, { replace: isDragging, fromPanel: true });
    isDragging = true;
  };
  if (!pending && !isLast) setTimeout(flush, 90);
  pending = fields;
  if (isLast) {
    flush();
    isDragging = false;
  }
}

/** Call `onChange(state, how)` now and whenever the URL changes. */
export function start(onChange) {
  listener = onChange;
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => listener(current(), { isReturn: true }));
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='?']");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
      event.preventDefault();
      go(link.getAttribute("href"));
    }
  });
  listener(current(), {});
}
