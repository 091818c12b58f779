// Downloading the selection: as what, how large it is, and which pictures will be missing.

import * as api from "../api.js";
import { fill, h, hint, icon, menu, segments, sheet } from "../dom.js";
import { capitalised, counted, fileSize, grouped } from "../format.js";
import { library, WRITE_LINK } from "../library.js";
import * as route from "../route.js";
import { selected } from "./selection.js";

const SIZES = [640, 1024, 2048, 4096];
const LARGEST_PREVIEW = 2048;

export function offerDownload() {
  const { may_write: mayWrite } = library.status;
  const choice = { kind: mayWrite ? "originals" : "jpegs", size: LARGEST_PREVIEW };
  const outcome = h("div.outcome", { "aria-live": "polite" });
  const choose = (fields) => {
    const { kind, size } = Object.assign(choice, fields);
    sizeChoice.hidden = kind === "originals";
    prepare(outcome, kind === "originals" ? null : size, () => dialog.close());
  };
  const kinds = [
    { value: "originals", label: "Originals", disabled: !mayWrite },
    { value: "jpegs", label: "JPEGs" },
  ];
  const sizes = SIZES.filter((size) => mayWrite || size <= LARGEST_PREVIEW);
  const options = sizes.map((size) => [size, `${grouped(size)} pixels`]);
  const sizeMenu = menu("Long side", options, choice.size, (size) =>
    choose({ size: Number(size) }),
  );
  const sizeChoice = h("label.field", {}, "Long side", sizeMenu);
  const dialog = sheet(
    `Download ${counted(selected.size, "picture")}`,
    segments("kind", "Download as", kinds, choice.kind, (kind) => choose({ kind })),
    !mayWrite && hint(`Originals need ${WRITE_LINK}.`),
    sizeChoice,
    outcome,
  );
  route.showModal(dialog);
  choose({});
}

let asking = new AbortController();

async function prepare(outcome, size, onSave) {
  asking.abort();
  asking = new AbortController();
  const { signal } = asking;
  fill(outcome, h("span.spinner"));
  const request = { pictures: [...selected.keys()], size };
  const answer = await api.ask("downloads", request, signal).catch((error) => ({ error }));
  if (signal.aborted) return;
  if (answer.error) return fill(outcome, h("p.problem", {}, capitalised(answer.error.message)));
  const { url, pictures, bytes, left_out: leftOut } = answer;
  const about = size
    ? "Upright and in sRGB, without places, dates or other details."
    : `${fileSize(bytes)}, with their sidecars. They include any GPS position.`;
  // The browser's own download writes to the disk as the archive arrives.
  const save = { href: `.${url}`, download: "pictures.zip", onclick: onSave };
  fill(
    outcome,
    hint(about),
    leftOut.length > 0 && missing(leftOut),
    pictures > 0 &&
      h(
        "a.button.primary",
        save,
        icon("download"),
        `Save ${counted(pictures, "picture")} as a ZIP`,
      ),
  );
}

function missing(leftOut) {
  const nameOf = (location) => selected.get(Number(/^picture (\d+)$/.exec(location)?.[1]));
  const line = ({ location, reason }) => h("li", {}, `${nameOf(location) ?? location}: ${reason}`);
  return [
    h("p.problem", {}, `${counted(leftOut.length, "picture")} cannot be included:`),
    h("ul.files", { tabindex: 0 }, leftOut.map(line)),
  ];
}
