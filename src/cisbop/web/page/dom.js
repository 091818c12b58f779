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

/** Run `redraw`, and give the focus back to the control that then stands in the same place. */
export function keepingFocus(container, redraw) {
  const controls = () => [...container.querySelectorAll("a, button, input, select")];
  const place = controls().indexOf(document.activeElement);
  redraw();
  if (place >= 0) (controls()[place] ?? controls().at(-1))?.focus({ preventScroll: true });
}

/** What stands where there is nothing to show. */
export const emptyState = (name, title, ...children) =>
  h("div.state", {}, icon(name), h("h2", {}, title), children);

/** Whether a key is meant for the page, and not for a text box, a dialog or the browser. */
export function isShortcut(event) {
  const isTaken = event.target.closest?.("select, dialog, input[type=text], input[type=password]");
  return !(isTaken || event.ctrlKey || event.metaKey || event.altKey);
}
