// An observer's way through a study. The server alone knows how far they have come.

import { element, paragraphs, showCard, sketch } from "./cards.js";
import { forget, randomHex, recall, remember } from "./memory.js";
import {
  BROKEN,
  fetchAnonymousId,
  fetchStudy,
  Refusal,
  Session,
  sleep,
  storageKey,
  useTexts,
} from "./server.js";
import { prepareTrials, runTrial, showBlank } from "./trial.js";

const REDIRECT_MS = 2500;
const OUT_OF_STEP = 409;

const study = await fetchStudy().catch(async (error) => {
  await showCard("This study cannot be shown", paragraphs(error.message));
});
const { texts } = study;
for (const name in texts) texts[name] = texts[name].replaceAll("{trials}", study.trials);
const total = study.practice + study.trials;
const parameters = [...new URLSearchParams(location.search)];
// A link may have been typed in another case, or pasted with invisible marks.
const plain = (text) => text.replace(/\p{Cf}/gu, "").trim();
const folded = (name) => plain(name).toLowerCase();
const parameter = (name) =>
  plain(parameters.find(([key]) => folded(key) === folded(name))?.[1] ?? "");
const givenId = parameter(study.id_parameter) || parameter("PROLIFIC_PID");
const anonymousKey = `${storageKey(study)}/anonymous`;

async function openSession() {
  if (givenId) return new Session(study, givenId);
  const id = (await fetchAnonymousId()) ?? recall(anonymousKey) ?? `anonymous-${randomHex(5)}`;
  return new Session(study, remember(anonymousKey, id));
}

/** It resolves if the observer agrees, and otherwise never. */
async function askConsent() {
  const actions = [{ label: texts.agree }, { label: texts.decline, quiet: true }];
  const content = paragraphs(texts.consent);
  if (!givenId) content.push(element("p", { className: "aside" }, texts.anonymous));
  if ((await showCard(texts.title, content, actions)) === 0) return;
  const outcome = await settleEarlierAnswers(await openSession());
  const isKept = outcome.includes(texts.kept);
  if (!isKept) forget(anonymousKey);
  const exit = leaveBy(study.decline_url, { byItself: !isKept });
  await showCard(texts.declined_title, outcome.flatMap(paragraphs), exit);
}

/** Offer to erase what is kept under this id, and resolve to the texts that say what then holds. */
async function settleEarlierAnswers(session) {
  const { kept, erasable } = await session.earlier();
  if (!kept) return [texts.declined];
  const actions = [{ label: texts.erase }, { label: texts.keep, quiet: true }];
  if (erasable && (await showCard(texts.declined_title, paragraphs(texts.kept), actions)) === 0) {
    await session.withdraw();
    return [texts.erased];
  }
  return [texts.kept, texts.kept_elsewhere];
}

/** The link to the recruiting site. It is followed `byItself` only if nothing has to be noted. */
function leaveBy(href, { byItself }) {
  if (!href) return [];
  if (byItself) setTimeout(() => location.replace(href), REDIRECT_MS);
  return [{ label: texts.leave, href }];
}

function howToAnswer() {
  const how = study.mouse_buttons ? texts.how_to_answer_by_buttons : texts.how_to_answer;
  return [sketch(study.task === "odd-one-out"), ...paragraphs(how)];
}

function progress(answered) {
  const value = Math.max(0, answered - study.practice);
  const ariaLabel = `${value} / ${study.trials}`;
  const bar = element("progress", { className: "so-far", max: study.trials, value, ariaLabel });
  return [bar, element("p", { className: "count", ariaHidden: "true" }, ariaLabel)];
}

/** The card that comes before the next trial, if one does. */
function interlude(answered, isFirst) {
  const done = answered - study.practice;
  const carryOn = [{ label: texts.carry_on }];
  if (answered === 0) {
    const content = [...paragraphs(texts.instructions), ...howToAnswer()];
    return showCard(texts.instructions_title, content, [{ label: texts.start }]);
  }
  if (isFirst) {
    const [task] = paragraphs(texts.instructions);
    const content = [...paragraphs(texts.resumed), task, ...howToAnswer(), ...progress(answered)];
    return showCard(texts.resumed_title, content, carryOn);
  }
  if (done === 0) return showCard(texts.practised_title, paragraphs(texts.practised), carryOn);
  if (done > 0 && done % study.break_every === 0) {
    return showCard(
      texts.pause_title,
      [...paragraphs(texts.pause), ...progress(answered)],
      carryOn,
    );
  }
}

function blankBefore(trial) {
  if (trial > study.practice) showBlank("", trial - study.practice, study.trials);
  else showBlank(`${texts.practice}: ${texts.question}`, trial, study.practice);
}

/** Each answer is saved before the next trial shows, while that trial's pictures wait ready. */
async function runTrials(session, from) {
  let standing = from;
  let ahead = {};
  let answeredAt = 0;
  const fetchAhead = (trial) => {
    if (ahead.trial === trial || trial > total) return;
    ahead = { trial, images: session.pictures(trial) };
    ahead.images.catch(() => {}); // A refusal is met where the pictures are awaited.
  };
  while (standing.answered < total) {
    const trial = standing.answered + 1;
    fetchAhead(trial);
    const card = interlude(standing.answered, standing === from);
    if (card) answeredAt = await card.then(() => performance.now());
    blankBefore(trial);
    const gap = sleep(answeredAt + study.gap_ms - performance.now());
    const [images] = await Promise.all([ahead.images, gap]);
    fetchAhead(trial + 1);
    const choice = await runTrial(study, images);
    answeredAt = performance.now();
    const observer = Math.min(...images.map((image) => image.dataset.observer));
    standing = await session.answer({ trial, observer, ...choice });
  }
  return standing;
}

async function thank({ completion_code: code, completion_url: url }) {
  const content = paragraphs(texts.thanks);
  if (code)
    content.push(element("p", {}, texts.code, element("code", { className: "code" }, code)));
  const actions = leaveBy(url, { byItself: !code });
  if (!givenId && !code && !url) actions.push({ label: texts.next_observer, quiet: true });
  await showCard(texts.thanks_title, content, actions);
  forget(anonymousKey);
  location.reload();
}

document.title = texts.title;
document.documentElement.lang = texts.language;
document.body.dir = "auto";
useTexts(texts);
prepareTrials(study);
try {
  let session = await openSession();
  let standing = await session.resume();
  if (!standing) {
    await askConsent();
    session = await openSession(); // Another tab may have begun meanwhile.
    standing = await session.consent({
      study_id: parameter("STUDY_ID"),
      session_id: parameter("SESSION_ID"),
    });
  }
  await thank(await runTrials(session, standing));
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  if (error.status === OUT_OF_STEP) location.reload();
  const why = { 403: texts.refused, 422: texts.bad_id, [BROKEN]: texts.broken }[error.status];
  const title = error.status === BROKEN ? texts.broken_title : texts.refused_title;
  showCard(title, paragraphs(why ?? error.message));
}
