// One group of copies or one burst: its files, which of them to keep, and its keys.

import { button, h, icon } from "../dom.js";
import { counted, dimensions, fileSize, nameOf, stars } from "../format.js";
import { fitted, place } from "../pictures/preview.js";
import { kept, pick, setAside } from "./setting_aside.js";
import { compare } from "./side_by_side.js";

/**
 * `group` has a `title`, a `subtitle`, `pictures` with their `notes` and `alignments`, and may have
 * more `actions`. If the server itself would set all but the first aside, `advice` asks for that.
 */
export function groupCard(view, group, mayMove) {
  const { title, subtitle, pictures, notes, advice, actions, fileAction } = group;
  const ticked = kept(group);
  const others = pictures.filter(({ id }) => !ticked.includes(id));
  const choose = (ids) => {
    pick(pictures, ids);
    view.redraw();
  };
  const keepBox = ({ id }) => {
    const onchange = ({ target }) =>
      choose([...kept(group).filter((each) => each !== id), ...(target.checked ? [id] : [])]);
    const box = h("input", { type: "checkbox", checked: kept(group).includes(id), onchange });
    return mayMove && h("label.keep", {}, box, "Keep");
  };
  const open = (at) => compare(group, at, keepBox);
  const leave = () => {
    const isAdvised = advice && ticked.join() === `${pictures[0].id}`;
    const how = isAdvised ? advice : { keep: ticked };
    if (canLeave) setAside(view, { pictures: others.map(({ id }) => id), ...how });
  };
  const canLeave = mayMove && ticked.length > 0 && others.length > 0;

  const file = (picture, at) => {
    const keys = { k: () => mayMove && choose([picture.id]), c: () => open(at), a: leave };
    const onkeydown = (event) => {
      if (!(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    };
    const label = `Compare ${nameOf(picture)}`;
    const frame = { type: "button", "aria-label": label, onclick: () => open(at) };
    return h(
      "li",
      { onkeydown },
      h("button.bare.frame", frame, fitted(picture, 260)),
      h(
        "div",
        {},
        h(at ? "p.verdict" : "p.verdict.is-kept", {}, notes[at]),
        h(
          "small",
          {},
          `${dimensions(picture)} · ${fileSize(picture.size)} ${stars(picture.rating)}`,
        ),
        place(picture.location),
        h("div.file-actions", {}, keepBox(picture), fileAction?.(picture, at)),
      ),
    );
  };
  const leaving = canLeave ? `Set ${counted(others.length, "file")} aside` : "Set aside";
  const asideButton = button(".small", leave, leaving);
  asideButton.ariaDisabled = !canLeave;
  const header = h(
    "header",
    {},
    h("h2", {}, title),
    h("span", {}, subtitle),
    h(
      "div.group-actions",
      {},
      button(".small", () => open(1), icon("expand"), "Compare"),
      actions,
      mayMove && asideButton,
    ),
  );
  return h("li.group", {}, header, h("ul", {}, pictures.map(file)));
}

/** Left and right step through the files, and up and down through the groups. */
export function moveFocus(element, event) {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  if (!step) return;
  const selector = /Up|Down/.test(event.key) ? ".group" : ".group li";
  const places = [...element.querySelectorAll(selector)];
  const at = places.indexOf(document.activeElement.closest(selector));
  const next = places[at < 0 ? 0 : at + step];
  if (!next) return;
  event.preventDefault();
  (next.querySelector("[type=checkbox]") ?? next.querySelector(".frame")).focus();
  next.closest(".group").scrollIntoView({ block: "nearest" });
}
