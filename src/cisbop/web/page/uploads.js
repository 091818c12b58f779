// Three ways to bring a picture of one's own: drop it, paste it, or choose its file.

import * as api from "./api.js";
import { byId } from "./dom.js";
import { notify, withdraw } from "./notices.js";
import { MOST_EXAMPLES, withExamples } from "./query/examples.js";
import * as route from "./route.js";

const MOST_BYTES = 100e6;
const TRIES = 8;
const FOLDER = "it is a folder. Drop pictures from inside it, or add it with `cisbop index`";

/** The files sent from this tab, by their ids, to send again if the server forgets them. */
const sent = new Map();

async function send(file) {
  // A browser that is refused in mid-upload, or cannot read the file, reports a lost connection.
  if (file.size > MOST_BYTES) throw new Error("it is past the limit of 100 MB");
  const bytes = await file
    .arrayBuffer()
    .catch(() => Promise.reject(new Error("it cannot be read")));
  const picture = await api.persist(() => api.upload(bytes), TRIES);
  sent.set(picture.id, file);
  return picture;
}

/** The picture or upload with this id, or else `{ id, gone }`: "expired" or "missing". */
export async function fetchPicture(id) {
  try {
    return await api.get(`pictures/${encodeURIComponent(id)}`);
  } catch ({ status }) {
    const again = sent.has(id) && (await send(sent.get(id)).catch(() => null));
    return again?.id === id ? again : { id, gone: status === 410 ? "expired" : "missing" };
  }
}

/** Open the file chooser. The pictures join the examples. */
export const choose = () => byId("file").click();

/** Search by files. They join the examples or replace them, and the other parts stay. */
async function take(files, { joins = false, folders = [] } = {}) {
  const refuse = (text) => notify(text, "problem", text, 15);
  if (files.length > MOST_EXAMPLES) {
    return refuse(`A search takes at most ${MOST_EXAMPLES} pictures`);
  }
  const examples = [];
  for (const file of files) {
    notify("upload", "busy", `Reading ${file.name}`);
    try {
      if (folders.includes(file.name)) throw new Error(FOLDER);
      examples.push({ id: (await send(file)).id, name: file.name });
    } catch (error) {
      refuse(`Cannot search by ${file.name}: ${error.message}`);
    }
  }
  withdraw("upload");
  if (!examples.length) return;
  // An upload that is brought again, as after it has expired, keeps its box and its side.
  const state = route.current();
  const isNew = ({ id }) => ![...state.like, ...state.unlike].some((each) => each.id === id);
  if (!examples.some(isNew)) return route.refresh();
  const sides = joins
    ? withExamples(state, examples.filter(isNew), "like")
    : withExamples({}, examples, "like");
  if (sides) route.ask(sides);
}

function onDrop(event) {
  byId("dropzone").hidden = true;
  const { files, items } = event.dataTransfer;
  if (!files.length) return;
  event.preventDefault();
  take([...files], { folders: foldersIn(items) });
}

const foldersIn = (items) =>
  [...items]
    .map((item) => item.webkitGetAsEntry())
    .flatMap((entry) => (entry?.isDirectory ? entry.name : []));

export function listen() {
  byId("file").addEventListener("change", ({ target }) => {
    take([...target.files], { joins: true });
    target.value = "";
  });
  addEventListener("paste", ({ clipboardData: { files, items } }) => {
    if (files.length) take([...files], { folders: foldersIn(items) });
  });
  const zone = byId("dropzone");
  const onDrag = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.hidden = event.type === "dragleave" && !event.relatedTarget;
  };
  for (const type of ["dragenter", "dragover", "dragleave"]) addEventListener(type, onDrag);
  addEventListener("drop", onDrop);
}
