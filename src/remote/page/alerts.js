// Getting the operator's attention. Nothing sounds unless they have said that they wear earphones.

/** Milliseconds on and off, so that a hand can tell them apart. */
const PATTERNS = {
  alarm: [500, 150, 500, 150, 500],
  lost: [900],
  turn: [150, 100, 150],
  failure: [80, 60, 80, 60, 80],
  verdict: [300, 150, 300],
};
/** @typedef {keyof typeof PATTERNS} Alert */

/** @type {Partial<Record<Alert, number>>} */
const REPEAT_MS = { alarm: 3000, lost: 10000, turn: 10000, verdict: 10000 };
const TONE_HZ = 880;
const TONE_LEVEL = 0.15;

/** @type {AudioContext | null} */
let earphones = null;
/** @type {{ alert: Alert | null, at: number }} */
let latest = { alert: null, at: 0 };
let isKeptAwake = false;

export const canVibrate = "vibrate" in navigator;

/** A browser lets a page vibrate only once it has been touched. */
function needsTap() {
  return canVibrate && navigator.userActivation?.hasBeenActive === false;
}

export function wearsEarphones() {
  return earphones !== null;
}

/**
 * Must be called from a tap, or the browser allows no sound.
 * @param {boolean} areWorn
 */
export function setEarphones(areWorn) {
  void earphones?.close();
  // Otherwise an iPhone's silent switch mutes the earphones too.
  if ("audioSession" in navigator) Object.assign(navigator.audioSession ?? {}, { type: "playback" });
  earphones = areWorn ? new AudioContext() : null;
}

/** @param {Alert} alert */
export function vibrate(alert) {
  if (canVibrate && !needsTap()) navigator.vibrate(PATTERNS[alert]);
  if (!earphones) return;
  void earphones.resume();
  const tone = new OscillatorNode(earphones, { frequency: TONE_HZ });
  const gate = new GainNode(earphones, { gain: 0 });
  let time = earphones.currentTime;
  PATTERNS[alert].forEach((length, index) => {
    gate.gain.setTargetAtTime(index % 2 ? 0 : TONE_LEVEL, time, 0.005);
    time += length / 1000;
  });
  gate.gain.setTargetAtTime(0, time, 0.005);
  tone.connect(gate).connect(earphones.destination);
  tone.start();
  tone.stop(time + 0.1);
}

/**
 * To be called often. An alert is given at once, and most are repeated for as long as they last.
 * @param {Alert | null} alert
 */
export function keepAlerting(alert) {
  const isDue = alert !== latest.alert || (alert && Date.now() - latest.at > (REPEAT_MS[alert] ?? Infinity));
  if (!isDue) return;
  latest = { alert, at: Date.now() };
  if (alert) vibrate(alert);
}

/** Browsers offer this only over HTTPS, or on the computer itself. */
export async function keepAwake() {
  if (isKeptAwake || document.hidden || !("wakeLock" in navigator)) return;
  const lock = await navigator.wakeLock.request("screen").catch(() => null);
  isKeptAwake = lock !== null;
  lock?.addEventListener("release", () => (isKeptAwake = false));
}

/** What to expect of this phone. */
export function abilities() {
  const alarms = canVibrate
    ? "Alarms fill the screen and vibrate, unless the phone is on Do Not Disturb."
    : "This browser cannot vibrate, so keep the screen in sight, or wear earphones.";
  const screen = isKeptAwake
    ? "The screen stays on while this page is in front."
    : "A dark screen gets no alarms: turn the automatic screen lock off, and keep this page in front.";
  return `${alarms} ${screen}`;
}
