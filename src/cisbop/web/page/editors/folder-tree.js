// The library's folders as a tree, in which any number can be ticked.

import { h, iconButton } from "../dom.js";
import { grouped } from "../format.js";
import { folders } from "../library.js";
import { changeFilter } from "./search-box.js";

/** Whether a folder is unfolded, for those that the user has folded or unfolded. */
const unfolded = new Map();

const isInside = (location, folder) =>
  [..."/\\"].some((separator) => location.startsWith(folder.replace(/[/\\]$/, "") + separator));

/** The folders in `parent`, with those in `chosen` ticked. Null if there are none. */
export async function folderTree(chosen, parent) {
  const found = await folders(parent);
  const isLoneTop = !parent && found.length === 1;
  const items = await Promise.all(found.map((folder) => item(folder, chosen, isLoneTop)));
  return items.length ? h("ul.folders", {}, items) : null;
}

async function item({ location, name, count, has_children: canUnfold }, chosen, startsUnfolded) {
  const element = h("li");
  const unfold = async (isOpen) => {
    const subtree = isOpen && (await folderTree(chosen, location));
    arrow.ariaExpanded = isOpen;
    element.querySelector("ul")?.remove();
    if (subtree) element.append(subtree);
  };
  const toggle = () => {
    unfolded.set(location, arrow.ariaExpanded !== "true");
    unfold(unfolded.get(location));
  };
  const arrow = iconButton("right", `Folders in ${name}`, toggle);
  const onchange = ({ target }) => {
    const isApart = (other) =>
      other !== location && !isInside(other, location) && !isInside(location, other);
    changeFilter({ under: [...chosen.filter(isApart), target.checked && location] });
  };
  const tick = h("input", { type: "checkbox", checked: chosen.includes(location), onchange });
  const label = h(
    "label",
    { title: location },
    tick,
    h("span", {}, name),
    " ",
    h("small", {}, grouped(count)),
  );
  element.append(canUnfold ? arrow : h("span"), label);
  const holdsChosen = chosen.some((other) => isInside(other, location));
  await unfold(canUnfold && (unfolded.get(location) ?? (holdsChosen || startsUnfolded)));
  return element;
}
