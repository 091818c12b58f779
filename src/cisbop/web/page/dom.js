// Building elements. Text is only ever appended as text, so no file's name can become markup.

const SVG = "http://www.w3.org/2000/svg";

export const byId = (id) => document.getElementById(id);

/** An element such as `h("a.button.quiet", { href, onclick }, "text", child)`. */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElement(tag), classes, attributes, children);
}

/** As `h`, for SVG. */
export function svg(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElementNS(SVG, tag), classes, attributes, children);
}

function furnish(element, classes, { style = {}, ...attributes }, children) {
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** Replace an element's children. Arrays are flattened, and what is falsy is left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const icon = (name) =>
  svg("svg.icon", { "aria-hidden": true }, svg("use", { href: `#i-${name}` }));

export const button = (classes, onclick, ...children) =>
  h(`button.button${classes}`, { type: "button", onclick }, ...children);

/** A button that shows only an icon. */
export const iconButton = (name, label, onclick, classes = ".button.quiet.square") =>
  h(`button${classes}`, { type: "button", "aria-label": label, title: label, onclick }, icon(name));

/** One of several, as radio buttons. Each choice is `{ value, label, title, disabled }`. */
export function segments(name, label, choices, chosen, onChoice) {
  const radios = choices.map(({ value, label: text, title, disabled }) => {
    const state = { checked: value === chosen, disabled, onchange: () => onChoice(value) };
    return h("label", { title }, h("input", { type: "radio", name, value, ...state }), text);
  });
  return h("div.segments", { role: "radiogroup", "aria-label": label }, radios);
}

/** A slider from `least` to 100. `onMove(value, isLast)` follows it. */
export function slider(label, value, onMove, least = 0) {
  const paint = () => element.style.setProperty("--filled", `${element.value}%`);
  // A finger may only be scrolling, so it moves nothing until it goes sideways or lifts.
  let touch = null;
  const release = () => {
    touch = null;
  };
  const listener = ({ type }) => {
    if (touch) element.value = touch.value;
    else onMove(Number(element.value), type === "change");
    paint();
  };
  const events = {
    oninput: listener,
    onchange: listener,
    onpointerdown: ({ pointerType, x, y }) => {
      touch = pointerType === "touch" && { x, y, value: element.value };
    },
    onpointermove: ({ x, y }) =>
      touch && Math.abs(x - touch.x) > 4 + Math.abs(y - touch.y) && release(),
    onpointerup: release,
    onkeydown: release,
  };
  const element = h("input", { type: "range", "aria-label": label, min: least, value, ...events });
  paint();
  return element;
}

/** A drop-down menu. Each option is `[value, text]`. */
export function menu(label, options, chosen, onChoice = () => {}) {
  const onchange = ({ target }) => onChoice(target.value);
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", { "aria-label": label, onchange }, options.map(option));
}

/** A small dialog, which leaves the page when it is closed. */
export function sheet(title, ...children) {
  const closer = iconButton("close", "Close", () => dialog.close());
  const header = h("header", {}, h("h2", {}, title), closer);
  const attributes = { "aria-label": title, closedby: "any", onclose: () => dialog.remove() };
  const dialog = h("dialog.sheet", attributes, h("div", {}, header, children));
  return document.body.appendChild(dialog);
}

export const section = (title, ...children) => h("section", {}, h("h3", {}, title), children);

export const says = (text) => h("p", {}, text);

export const hint = (...children) => h("p.hint", {}, children);

/** Run `redraw`, and give the focus back to the control that then stands in the same place. */
export function keepingFocus(container, redraw) {
  const controls = () => [...container.querySelectorAll("a, button, input, select, [tabindex]")];
  const place = controls().indexOf(document.activeElement);
  redraw();
  if (place >= 0) (controls()[place] ?? controls().at(-1))?.focus({ preventScroll: true });
}

/** What stands where there is nothing to show. */
export const emptyState = (name, title, ...children) =>
  h("div.state", {}, icon(name), h("h2", {}, title), children);

/** Whether a key is meant for the page, and not for a text box, a dialog or the browser. */
export function isShortcut(event) {
  const isTaken = event.target.closest?.("select, dialog, [type=text], [type=search]");
  return !(isTaken || event.ctrlKey || event.metaKey || event.altKey);
}
