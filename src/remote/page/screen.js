// Draws the page: the trip while it is live, that it is not, or the verdict.

import { showCoverage } from "./coverage.js";
import { byId, fill, make, setText, show } from "./dom.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Alarm} Alarm */

/** In place of a figure that is not known. */
const UNKNOWN = "–";

/**
 * @param {"connecting" | "live" | "lost" | "sound" | "lossy"} link
 * @param {[phase: string, time: string, left: string]} heading
 */
function showFrame(link, [phase, time, left], hasAlarm = false) {
  Object.assign(document.body.dataset, { link, alarm: hasAlarm });
  document.title = `${hasAlarm ? "ALARM" : phase} · windrig`;
  setText("phase", phase);
  setText("time", time);
  setText("time-left", left);
  show("live", link === "live");
  show("lost", link === "connecting" || link === "lost");
  show("verdict", link === "sound" || link === "lossy");
  if (link !== "live") show("alarm", false);
}

/** @param {[severity: string, message: string]} finding */
function findingItem([severity, message]) {
  return make("li", severity, make("b", "", `${severity}: `), message);
}

/** @param {Alarm} alarm */
function alarmArticle({ title, what, remedy, active }) {
  const heading = make("h1", "", active ? title : `${title} (over)`);
  return make("article", "", heading, make("p", "remedy", remedy ?? ""), make("p", "", what));
}

/** @param {State} state */
export function freshAlarms(state) {
  return state.words.alarms.filter((alarm) => !alarm.acknowledged);
}

/** @param {State} state */
function showNotices(state) {
  const { words, cautions } = state;
  const fresh = freshAlarms(state);
  show("alarm", fresh.length > 0);
  // Several may not fit on the screen, and one tap acknowledges them all.
  setText("alarm-titles", fresh.length > 1 ? fresh.map((alarm) => alarm.title).join(" · ") : "");
  setText("acknowledge", fresh.length > 1 ? `Acknowledge all ${fresh.length}` : "Acknowledge");
  // Acknowledging an alarm puts the warnings of preflight away too, so they are shown with it.
  const warnings = cautions.map((caution) => `Preflight, ${caution}`);
  fill("alarm-list", [...fresh, ...warnings], (item) =>
    typeof item === "string" ? make("p", "aside", item) : alarmArticle(item),
  );
  fill("standing", words.alarms.filter((alarm) => alarm.acknowledged), ({ title, what, remedy }) =>
    make("div", "", make("h2", "", title), make("p", "", remedy ? `${what}; ${remedy}` : what)),
  );
  show("cautions", warnings.length > 0);
  fill("caution-list", warnings, (warning) => make("li", "", warning));
  const isNewTurn = words.prompt !== null && byId("turn").hidden;
  show("turn", words.prompt !== null);
  if (isNewTurn) byId("live").scrollTop = 0;
  setText("turn-words", words.prompt ?? "");
  show("held-banner", state.has_head && state.head_paused);
  show("bad-banner", state.marked_bad);
}

/** @param {State} state */
function showReadings({ wind_speed_mps: speed, wind_from_deg: from, head_deg: head, words }) {
  setText("wind-speed", speed === null ? UNKNOWN : `${speed.toFixed(1)} m/s`);
  setText("wind-from", speed === null ? words.wind : from === null ? "" : `from ${Math.round(from)}°`);
  setText("head-angle", head === null ? UNKNOWN : `${Math.round(head)}°`);
  setText("head", words.head);
  setText("burst", words.burst);
  setText("supplies", words.supplies.replace("  ", ", "));
}

/**
 * @param {string} id
 * @param {string} label
 * @param {boolean} isPressed
 */
export function showSwitch(id, label, isPressed) {
  setText(id, label);
  byId(id).setAttribute("aria-pressed", String(isPressed));
}

/**
 * Without a live state it cannot be said what a switch would do. A note, a mark and a stop can always be tried.
 * @param {State | null} state
 * @param {boolean} isLive
 */
export function showDock(state, isLive) {
  const [isBad, isPaused] = [isLive && !!state?.marked_bad, isLive && !!state?.head_paused];
  const isRecording = state !== null && state.phase !== "waiting" && state.phase !== "ended";
  show("dock", !state?.words.verdict);
  showSwitch("bad", isBad ? "End bad stretch" : "Bad stretch", isBad);
  showSwitch("pause", isPaused ? "Resume head" : "Pause head", isPaused);
  for (const id of ["pause", "stop"]) show(id, state?.has_head ?? true);
  for (const id of ["ask-note", "bad"]) byId(id).toggleAttribute("disabled", !isRecording);
  byId("pause").toggleAttribute("disabled", !isLive);
}

/** @param {State} state */
export function showLive(state) {
  const { words } = state;
  const time = state.phase === "waiting" ? "" : words.time;
  const phase = state.marked_bad && state.phase === "recording" ? "MARKED BAD" : words.phase;
  showFrame("live", [phase, time, words.time_left ?? ""], words.alarms.length > 0);
  showNotices(state);
  showReadings(state);
  // Capture stops before the head returns, and the instruments before the checksums.
  show("meter-section", state.phase !== "unwinding" && state.phase !== "ended");
  show("readings", state.phase !== "ended");
  show("coverage-section", state.has_anemometer);
  setText("coverage-words", words.coverage);
  showCoverage(state.coverage);
  show("log", words.findings.length + words.notes.length > 0);
  fill("findings", words.findings, findingItem);
  fill("notes", [...words.notes].reverse(), ([at, text]) => make("li", "", make("b", "", `${at} `), text));
  setText("title", `Session ${state.title}`);
  show("ask-end", ["waiting", "opening", "recording"].includes(state.phase));
  const left = words.time_left ? `It has ${words.time_left}. ` : "";
  setText("end-words", state.phase === "waiting" ? "Nothing will be recorded." : `${left}It cannot be taken up again.`);
}

/**
 * @param {State | null} last
 * @param {number} age its seconds
 * @param {boolean} isLost false while a first attempt may yet succeed
 */
export function showNotLive(last, age, isLost) {
  showFrame(isLost ? "lost" : "connecting", [isLost ? "NOT LIVE" : "CONNECTING", "", ""]);
  setText("lost-title", isLost ? "No connection" : "Connecting…");
  setText("lost-since", last && isLost ? `Last heard ${Math.floor(Math.max(age, 0))} s ago.` : "");
  show("lost-advice", isLost);
}

/**
 * @param {State} state
 * @param {import("./state.js").Verdict} verdict
 */
export function showVerdict({ words }, { title, headline, is_sound, figures, next }) {
  showFrame(is_sound ? "sound" : "lossy", ["TRIP OVER", "", is_sound ? "No loss" : "Read this"]);
  setText("verdict-title", title);
  setText("headline", headline);
  show("figures", figures.length > 0);
  fill("figures", figures, ([label, value]) => make("div", "", make("h2", "", label), make("p", "figure", value)));
  fill("verdict-findings", words.findings, findingItem);
  fill("next", next, (step) => make("li", "", make("b", "", "next: "), step));
}
