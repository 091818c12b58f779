// An observer's way through a study. The server alone knows how far they have come.

import { element, paragraphs, showCard, sketch } from "./cards.js";
import { forget, randomHex, recall, remember } from "./memory.js";
import { fetchStudy, Refusal, Session, sleep } from "./server.js";
import { prepareTrials, runTrial, showBlank } from "./trial.js";

const REDIRECT_MS = 2500;

const study = await fetchStudy().catch(async (error) => {
  await showCard("This study cannot be shown", paragraphs(error.message));
});
const { texts } = study;
const total = study.practice + study.trials;
const parameters = new URLSearchParams(location.search);
const parameter = (name) => parameters.get(name)?.trim() ?? "";
const givenId = parameter(study.id_parameter) || parameter("PROLIFIC_PID");
const anonymousKey = `cisbop/${study.id}/anonymous`;
const words = (text) => paragraphs(text.replaceAll("{trials}", study.trials));

function participant() {
  return givenId || (recall(anonymousKey) ?? remember(anonymousKey, `anonymous-${randomHex(5)}`));
}

/** The standing after consent. After a refusal it never resolves. */
async function askConsent(session) {
  const actions = [{ label: texts.agree }, { label: texts.decline, quiet: true }];
  if ((await showCard(texts.title, words(texts.consent), actions)) === 0) {
    return session.consent({
      study_id: parameter("STUDY_ID"),
      session_id: parameter("SESSION_ID"),
    });
  }
  forget(anonymousKey);
  return showCard(texts.declined_title, words(texts.declined), leaveBy(study.decline_url));
}

function leaveBy(href) {
  if (!href) return [];
  setTimeout(() => location.replace(href), REDIRECT_MS);
  return [{ label: texts.leave, href }];
}

function instructions() {
  const how = study.mouse_buttons ? texts.how_to_answer_by_buttons : texts.how_to_answer;
  return [...words(texts.instructions), sketch(), ...words(how)];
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
    return showCard(texts.instructions_title, instructions(), [{ label: texts.start }]);
  }
  if (done === 0) return showCard(texts.practised_title, words(texts.practised), carryOn);
  if (isFirst) {
    const content = [...words(texts.resumed), ...instructions().slice(0, 1), ...progress(answered)];
    return showCard(texts.resumed_title, content, carryOn);
  }
  if (done > 0 && done % study.break_every === 0) {
    return showCard(texts.pause_title, [...words(texts.pause), ...progress(answered)], carryOn);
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
    standing = await session.answer({ trial, ...choice });
  }
  return standing;
}

async function thank({ completion_code: code, completion_url: url }) {
  const content = words(texts.thanks);
  if (code)
    content.push(element("p", {}, texts.code, element("code", { className: "code" }, code)));
  const actions = leaveBy(url);
  if (!givenId && !code && !url) actions.push({ label: texts.next_observer, quiet: true });
  await showCard(texts.thanks_title, content, actions);
  forget(anonymousKey);
  location.reload();
}

document.title = texts.title;
document.documentElement.lang = texts.language;
document.body.dir = "auto";
document.getElementById("offline").textContent = texts.offline;
prepareTrials(study);
try {
  const session = new Session(study, participant());
  const standing = (await session.resume()) ?? (await askConsent(session));
  await thank(await runTrials(session, standing));
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  showCard(texts.refused_title, words(error.status === 403 ? texts.refused : error.message));
}
