// Joins the connection, the screen and the buttons. The page keeps no state of the trip's own, so
// every phone shows what the terminal does.

import { abilities, canVibrate, keepAlerting, keepAwake, setEarphones, vibrate, wearsEarphones } from "./alerts.js";
import { give } from "./commands.js";
import { Connection } from "./connection.js";
import { byId, onTap, setText, show } from "./dom.js";
import { Listening } from "./listening.js";
import { isSameMic, showMeters } from "./meters.js";
import { freshAlarms, showDock, showLive, showNotLive, showSwitch, showVerdict } from "./screen.js";

/** @typedef {import("./state.js").Command} Command */
/** @typedef {import("./state.js").Meter} Meter */

/** A page that has just come to the front is connecting, and has lost nothing yet. */
const GRACE_MS = 2000;
/** A tap this soon after an alarm has appeared was meant for what lay there before. */
const GLANCE_MS = 700;
const GAIN_STEP_DB = 6;
const MAX_GAIN_DB = 60;

const connection = new Connection(draw, () => !document.hidden || wearsEarphones());
/** @type {Listening | null} */
let listening = null;
/**
 * The microphone that was tapped before earphones were on.
 * @type {Meter | null}
 */
let wanted = null;
let gainDb = 18;
let graceUntil = Date.now() + GRACE_MS;
let newestAlarm = { number: 0, shownAt: 0 };
/** When the open sheet was asked for. A note is about that moment, however long it takes to type. */
let askedAt = NaN;

function draw() {
  const { state, isLive } = connection;
  showDock(state, isLive);
  if (state?.words.verdict) {
    showVerdict(state, state.words.verdict);
    openSheet(null);
    listenTo(null);
    keepAlerting(byId("verdict-seen").hidden ? null : freshAlarms(state).length > 0 ? "alarm" : "verdict");
  } else if (state && isLive) {
    graceUntil = 0;
    if (state.last_alarm > newestAlarm.number) {
      newestAlarm = { number: state.last_alarm, shownAt: Date.now() };
      // A half-typed note stays in its sheet.
      if (freshAlarms(state).length > 0) openSheet(null);
    }
    byId("acknowledge").toggleAttribute("disabled", Math.abs(Date.now() - newestAlarm.shownAt) < GLANCE_MS);
    showLive(state);
    showMeters(state, listening?.meter);
    showThisPhone();
    keepAlerting(freshAlarms(state).length > 0 ? "alarm" : state.words.prompt ? "turn" : null);
  } else {
    if (document.hidden && !wearsEarphones()) graceUntil = Date.now() + GRACE_MS;
    const isLost = Date.now() > graceUntil;
    showNotLive(state, connection.age, isLost);
    keepAlerting(isLost ? "lost" : null);
  }
}

function showThisPhone() {
  setText("arm", canVibrate ? "Tap to let alarms vibrate" : "Understood");
  for (const id of ["welcome-words", "abilities"]) setText(id, abilities());
  showSwitch("earphones", wearsEarphones() ? "Earphones: yes" : "Earphones: no", wearsEarphones());
  show("meter-help", !listening);
  show("listening", !!listening);
  if (listening) {
    const name = `${listening.meter.prototype} mic ${listening.meter.mic}`;
    setText("listening-words", listening.isPlaying ? `Hearing ${name}, +${gainDb} dB` : `Waiting for ${name}…`);
  }
}

/** @param {string | null} id none to close them all */
function openSheet(id) {
  if (id !== null) askedAt = connection.served;
  show("shade", id !== null);
  for (const sheet of byId("shade").children) show(sheet.id, sheet.id === id);
}

/**
 * @param {Command} command
 * @param {string} label
 */
function order(command, label, givenAt = connection.served) {
  openSheet(null);
  give(command, label, givenAt);
}

/** @param {Meter | null} meter */
function listenTo(meter) {
  listening?.stop();
  listening = meter && new Listening(meter, gainDb);
}

/** @param {number} step */
function changeGain(step) {
  gainDb = Math.min(Math.max(gainDb + step, 0), MAX_GAIN_DB);
  listening?.setGain(gainDb);
}

function acknowledge() {
  order({ do: "acknowledge", through: newestAlarm.number }, "Acknowledged");
}

/**
 * @param {string} id
 * @param {(button: HTMLElement) => void} act called for a tap on any button inside
 */
function onTapInside(id, act) {
  byId(id).addEventListener("click", ({ target }) => {
    const button = target instanceof Element && target.closest("button");
    if (button) act(button);
  });
}

/** @param {string} text */
function note(text) {
  order({ do: "note", text }, `Note “${text}”`, askedAt);
}

/** @param {string} id a switch, which does what it shows */
function isOn(id) {
  return byId(id).getAttribute("aria-pressed") === "true";
}

onTap("stop", () => order({ do: "stop" }, "Stop the head"));
onTap("pause", () => (isOn("pause") ? order({ do: "resume" }, "Resume the head") : order({ do: "pause" }, "Pause the head")));
onTap("confirm", () => order({ do: "confirm", angle_deg: connection.state?.prompt_deg ?? null }, "Head turned"));
onTap("acknowledge", acknowledge);
onTap("acknowledge-cautions", acknowledge);
onTap("verdict-seen", () => show("verdict-seen", false));
onTap("ask-end", () => openSheet("end-sheet"));
onTap("end", () => order({ do: "end" }, "End the trip"));

onTap("ask-note", () => openSheet("note-sheet"));
onTapInside("common-notes", (button) => note(button.textContent ?? ""));
byId("note-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const input = /** @type {HTMLInputElement} */ (byId("note-text"));
  if (input.value.trim()) note(input.value.trim());
  input.value = "";
});

onTap("bad", () => (isOn("bad") ? order({ do: "good" }, "End the bad stretch") : openSheet("bad-sheet")));
onTapInside("bad-sheet", ({ dataset: { last, ago }, textContent }) => {
  if (last) order({ do: "mark", last_s: Number(last) }, `Leave out the last ${textContent}`);
  if (ago) order({ do: "bad", ago_s: Number(ago) }, `Bad from ${textContent}`);
});

onTapInside("meters", (button) => {
  wanted = connection.state?.meters[Number(button.dataset.index)] ?? null;
  if (!wearsEarphones()) openSheet("earphones-sheet");
  else listenTo(wanted && isSameMic(wanted, listening?.meter) ? null : wanted);
});
onTap("earphones", () => {
  wanted = null;
  listenTo(null);
  if (wearsEarphones()) setEarphones(false);
  else openSheet("earphones-sheet");
});
onTap("wear", () => {
  openSheet(null);
  setEarphones(true);
  listenTo(wanted);
});
onTap("softer", () => changeGain(-GAIN_STEP_DB));
onTap("louder", () => changeGain(GAIN_STEP_DB));
onTap("stop-listening", () => listenTo(null));
for (const id of ["arm", "try-alarm"]) onTap(id, () => vibrate("alarm"));
onTap("arm", () => show("welcome", false));

byId("shade").addEventListener("click", ({ target, currentTarget }) => {
  if (target === currentTarget || (target instanceof Element && target.hasAttribute("data-close"))) openSheet(null);
});
for (const event of ["click", "visibilitychange"]) document.addEventListener(event, () => void keepAwake());
document.addEventListener("click", draw);

void keepAwake();
connection.start();
