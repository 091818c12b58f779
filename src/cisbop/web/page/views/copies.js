// The library's copies in groups: which are spare, and which need a look. Nothing here deletes.

import * as api from "../api.js";
import { button, emptyState, h, icon, iconButton, segments } from "../dom.js";
import { capitalised, counted, fileSize, moment, nameOf } from "../format.js";
import { library } from "../library.js";
import { notify } from "../notices.js";
import * as route from "../route.js";
import { leftOut, lookAgain, member, says, searchView } from "./group_search.js";
import { compare } from "./side_by_side.js";

const KINDS = { identical: "Identical", same: "Same picture", cropped: "Cropped" };
const VERDICTS = { spare: "Spare", review: "To review" };

/** The last action in words, and the request that undoes it. */
let lastAction = null;

export const copies = searchView("duplicates", {
  noun: "copies",
  symbol: "copy",
  parameters: ({ kind }) => ({
    kind: Object.hasOwn(KINDS, kind) ? kind : null,
    verdict: Object.hasOwn(VERDICTS, kind) ? kind : null,
  }),
  invitation: (found) => [
    says("Identical files, the same picture at another size or quality, and crops of it."),
    says("cisbop says which can go with nothing lost, and never deletes anything."),
    movedFiles(found),
  ],
  findings,
});

/** Send one request at a time. `describe(answer)` gives what to say of it, and how to undo it. */
async function act(path, request, describe = () => null) {
  if (copies.element.ariaBusy) return;
  copies.element.ariaBusy = "true";
  try {
    const answer = await api.post(`duplicates/${path}`, request, null, "text");
    const outcome = answer ? JSON.parse(answer) : {};
    lastAction = describe(outcome);
    if (outcome.left?.length) {
      const [{ location, reason }, ...others] = outcome.left;
      const more = others.length ? " Other files stayed too." : "";
      notify("copies", "problem", `${location} was not moved: ${reason}.${more}`);
    }
  } catch (error) {
    notify("copies", "problem", capitalised(error.message));
  }
  await copies.refresh();
  copies.element.ariaBusy = null;
}

const amount = ({ files, size }, noun = "file") => `${counted(files, noun)} (${fileSize(size)})`;

const move = (pictures) =>
  act("move", { pictures }, (moved) =>
    moved.files ? [`Moved ${amount(moved)}.`, "restore", { batch: moved.batch }] : null,
  );

function findings(found, { kind }) {
  const total = Object.values(found.counts).reduce((sum, count) => sum + count, 0);
  const again = lookAgain(() => copies.look(found.may_decide ? { prefer: found.prefer } : {}));
  const notes = [movedFiles(found), decisions(found), leftOut(found)];
  if (!total) return [nothingListed(found, again), notes, undoBar()];
  const counts = { ...found.counts, spare: total - found.review, review: found.review };
  const choices = Object.entries({ ...VERDICTS, ...KINDS }).map(([value, title]) => ({
    value,
    label: [title, h("span.muted", {}, `${counts[value] ?? 0}`)],
    disabled: !counts[value] && value !== kind,
  }));
  const chosen = choices.some(({ value }) => value === kind) ? kind : "";
  const spare = found.spare.files
    ? `${amount(found.spare, "spare file")} can go with nothing lost`
    : "Nothing is spare";
  const summary = says(`${spare}, as of ${moment(found.finished)}.`);
  const moveAll = () => move(null);
  return [
    h(
      "header.heading",
      {},
      h("div.titles", {}, h("h1", {}, `${counted(total, "group")} of copies`), summary),
      found.move_to && found.spare.files > 0 && button(".primary", moveAll, "Move all spare files"),
      again,
    ),
    segments("kind", "Groups to show", [{ value: "", label: "All" }, ...choices], chosen, (value) =>
      route.change({ kind: value }),
    ),
    notes,
    preference(found),
    h(
      "ul.groups",
      { "aria-label": "Groups of copies" },
      found.groups.map((each) => group(each, found)),
    ),
    !found.groups.length && h("p.note", {}, "No group of this kind is left."),
    undoBar(),
  ];
}

/** "No copies" is said only if nothing was left out, moved or decided. */
function nothingListed({ left_out: leftOutCount, moved, decisions: decided, finished }, again) {
  if (leftOutCount) {
    const why = says("Files have changed, gone or could not be read. They are listed below.");
    return emptyState("alert", "No group is left to show", why, again);
  }
  if (moved.files || decided) return emptyState("check", "No copies are left", again);
  const when = says(`No local file was a copy of another on ${moment(finished)}.`);
  return emptyState("check", "No copies", when, again);
}

function movedFiles({ moved, move_to: folder }) {
  if (!folder || !moved.files) return null;
  const restore = button(".small", () => act("restore", { batch: null }), "Put all back");
  return h("p.note", {}, h("span", {}, `Moved to ${folder}: ${amount(moved)}.`), restore);
}

function decisions({ decisions: count, may_decide: mayDecide }) {
  if (!count) return null;
  const clear = () =>
    confirm("Forget every keeper that you chose, and every “not copies”?") &&
    act("clear", { pictures: null });
  const note = h("span", {}, "Your earlier decisions apply.");
  return h("p.note", {}, note, mayDecide && button(".small", clear, "Forget them"));
}

function preference({ backups, prefer, may_decide: mayDecide }) {
  if (!backups && !prefer.length) return null;
  const options = [...new Set([...library.status.sources.map((each) => each.location), ...prefer])];
  const onchange = ({ target }) => copies.look({ prefer: target.value ? [target.value] : [] });
  const chooser = h(
    "select",
    { onchange, disabled: !mayDecide },
    h("option", { value: "" }, "Keep both sides"),
    options.map((value) =>
      h("option", { value, selected: prefer.includes(value) }, `Keep the files in ${value}`),
    ),
  );
  return h("label.note", {}, h("span", {}, "Copies on another drive:"), chooser);
}

function undoBar() {
  if (!lastAction) return null;
  const [text, path, request] = lastAction;
  const dismiss = () => {
    lastAction = null;
    bar.remove();
  };
  const bar = h(
    "div.undo",
    { role: "status" },
    h("span", {}, text),
    button(".small", () => act(path, request), icon("undo"), "Undo"),
    iconButton("close", "Dismiss", dismiss, ".button.quiet.small"),
  );
  return bar;
}

function group({ kind, why, pictures, spare, differences }, found) {
  const ids = pictures.map(({ id }) => id);
  const undo = ["clear", { pictures: ids }];
  const notes = differences.map((difference, at) =>
    at ? `${spare.length ? "Spare" : "Review"}: ${difference}` : `Keep: ${why}`,
  );
  const open = (at) => () => compare(pictures, notes, at);
  const file = (picture, at) => {
    if (!at) return member(picture, open(at), h("p.verdict.is-kept", {}, icon("check"), notes[0]));
    const said = () => [`${nameOf(picture)} will be kept.`, ...undo];
    const keep = () => act("keep", { picture: picture.id, group: ids }, said);
    const isCrop = kind === "cropped";
    const action = found.may_decide && !isCrop && button(".small", keep, "Keep this one");
    return member(picture, open(at), h("p.verdict", {}, notes[at]), action);
  };
  const notCopies = () =>
    act("not-copies", { pictures: ids }, () => ["Marked as not copies.", ...undo]);
  const size = pictures.slice(1).reduce((sum, picture) => sum + picture.size, 0);
  const header = h(
    "header",
    {},
    h("h2", {}, KINDS[kind]),
    h("span", {}, spare.length ? `${fileSize(size)} spare` : "Nothing here is spare"),
    h(
      "div.group-actions",
      {},
      button(".small", open(1), icon("expand"), "Compare"),
      found.may_decide && button(".small", notCopies, "Not copies"),
      found.move_to && spare.length > 0 && button(".small", () => move(spare), "Move spare"),
    ),
  );
  return h("li.group", {}, header, h("ul", {}, pictures.map(file)));
}
