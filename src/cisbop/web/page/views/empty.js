// A library without pictures, and the files that could not become any.

import * as api from "../api.js";
import { button, emptyState, h, icon, says, sheet } from "../dom.js";
import { counted, listed } from "../format.js";
import { library } from "../library.js";
import * as route from "../route.js";

const MOST_LISTED = 1000;

/** What every view shows while the library holds nothing. */
export function emptyLibrary() {
  const { stage, status, isWatched } = library;
  if (stage) {
    return emptyState(
      "picture",
      "Reading your pictures",
      says("They will appear here in a moment."),
    );
  }
  const command = (folder) => h("pre", {}, `cisbop index ${folder}--library "${status.library}"`);
  if (!status.sources.length) {
    return emptyState(
      "picture",
      "No pictures yet",
      says("Add a folder from a terminal. Its pictures appear here as they are read."),
      command("~/Pictures "),
      says("Indexing only reads your files. Nothing is sent anywhere."),
    );
  }
  const places = listed(status.sources.map(({ location }) => location));
  return emptyState(
    "picture",
    "No pictures yet",
    says(`No picture could be read in ${places}.`),
    isWatched
      ? says("Put some there, and they appear here.")
      : [says("Put some there, and then run this:"), command("")],
    unreadableFiles(),
  );
}

/** A button that leads to the files that indexing skipped, if there are any. */
export function unreadableFiles() {
  const { unreadable } = library.status;
  const title = `${counted(unreadable, "file")} could not be read`;
  const show = async () => {
    const { skipped } = await api.get("status");
    const line = ({ location, reason }) => h("li", {}, `${location}: ${reason}`);
    const list = h("ul.files", { tabindex: 0 }, skipped.slice(0, MOST_LISTED).map(line));
    const rest = skipped.length > MOST_LISTED && says("“cisbop status” lists all of them.");
    route.showModal(sheet(title, list, rest));
  };
  return unreadable > 0 && button(".quiet.small", show, icon("alert"), title);
}
