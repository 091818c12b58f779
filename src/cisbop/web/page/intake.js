// Three ways to bring a picture of one's own: drop it, paste it, or choose its file.

import * as api from "./api.js";
import { byId } from "./dom.js";
import { notify, withdraw } from "./notices.js";
import * as route from "./route.js";

const MOST_BYTES = 100e6;
const MOST_FILES = 64;
let joined;

/** Open the file chooser. The pictures start a new search, or join the examples of `state`. */
export function choose(state) {
  joined = state;
  byId("file").click();
}

async function take(files, state = route.searchFor({ like: [] })) {
  withdraw("refused");
  if (files.length > MOST_FILES) {
    return notify("refused", "problem", `A search takes at most ${MOST_FILES} pictures`, 12);
  }
  const ids = [];
  for (const file of files) {
    notify("upload", "busy", `Reading ${file.name}`);
    try {
      // A browser that is refused in mid-upload reports a lost connection, and not the cause.
      if (file.size > MOST_BYTES) throw new Error("it is past the limit of 100 MB");
      ids.push((await api.upload(file)).id);
    } catch (error) {
      notify("refused", "problem", `Cannot search by ${file.name}: ${error.message}`, 12);
    }
  }
  withdraw("upload");
  if (!ids.length) return;
  route.go({ ...state, like: [...new Set([...state.like, ...ids])] });
}

export function listen() {
  byId("choose").addEventListener("click", () => choose());
  byId("file").addEventListener("change", ({ target }) => {
    take([...target.files], joined);
    target.value = "";
  });
  addEventListener("paste", ({ clipboardData: { files } }) => files.length && take([...files]));

  const zone = byId("dropzone");
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.hidden = false;
  });
  zone.addEventListener("dragleave", () => {
    zone.hidden = true;
  });
  addEventListener("drop", (event) => {
    zone.hidden = true;
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    take([...event.dataTransfer.files]);
  });
}
