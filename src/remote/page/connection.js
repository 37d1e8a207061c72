// Follows the trip, and knows at every moment whether what it has is live.

import { drawNumber } from "./dom.js";

/** @typedef {import("./state.js").State} State */

/** States come four times a second, so one of this age means that the link has gone. */
const STALE_S = 2;
const RETRY_S = 1;
/** For a new connection over a poor network. */
const CONNECT_S = 4;
/** More than the two clocks drift apart between states. */
const DRIFT_S = 0.0002;

/** By the wall clock, since `performance.now` may stand still while the phone sleeps. */
function seconds() {
  return Date.now() / 1000;
}

/** The same for all tabs, so that the trip waits for a phone once. */
function numberOfThisBrowser() {
  try {
    localStorage.page ??= drawNumber();
    return String(localStorage.page);
  } catch {
    return drawNumber();
  }
}

export class Connection {
  /**
   * The latest, however old.
   * @type {State | null}
   */
  state = null;
  /** @type {EventSource | null} */
  #source = null;
  #openedAt = -Infinity;
  /** How far this clock is ahead of the server's, going by the state that came fastest. */
  #offset = NaN;
  #hasHeard = false;
  #isDone = false;
  #page = numberOfThisBrowser();
  #onChange;
  #isWanted;

  /**
   * @param {() => void} onChange called with each state, and four times a second
   * @param {() => boolean} isWanted a browser has six connections for all its tabs, so idle ones give theirs up
   */
  constructor(onChange, isWanted) {
    this.#onChange = onChange;
    this.#isWanted = isWanted;
  }

  start() {
    setInterval(() => this.#watch(), 250);
    document.addEventListener("visibilitychange", () => this.#watch());
    addEventListener("offline", () => this.#close());
    addEventListener("pagehide", () => this.#sayDone());
    this.#watch();
  }

  /** The server's `served_s` at this moment; NaN before the first state. */
  get served() {
    return seconds() - this.#offset;
  }

  /** How long ago the latest state was made. One that was held up on its way arrives old. */
  get age() {
    return this.state ? this.served - this.state.served_s : Infinity;
  }

  get isLive() {
    return this.#hasHeard && Math.abs(this.age) < STALE_S;
  }

  #watch() {
    const waited = Math.abs(seconds() - this.#openedAt);
    if (this.state?.words.verdict) {
      this.#close();
      if (!document.hidden && !this.#isDone) this.#sayDone();
      this.#isDone ||= !document.hidden;
    } else if (!this.#isWanted() || (this.#hasHeard ? !this.isLive : this.#source && waited > CONNECT_S)) {
      this.#close();
    } else if (!this.#source && waited > RETRY_S) {
      this.#open();
    }
    this.#onChange();
  }

  #open() {
    this.#openedAt = seconds();
    this.#source = new EventSource(`events?page=${this.#page}`);
    this.#source.onerror = () => this.#close();
    this.#source.onmessage = (event) => {
      const state = /** @type {State} */ (JSON.parse(event.data));
      // It was made between the opening of this stream and now. So a clock that has slept or been set is
      // caught up with, and yet a network that has become slow does not pass for a new offset.
      const [least, most] = [this.#openedAt - state.served_s, seconds() - state.served_s];
      this.#offset = this.state ? Math.min(Math.max(this.#offset + DRIFT_S, least), most) : most;
      this.#hasHeard = true;
      this.state = state;
      this.#watch();
    };
  }

  #close() {
    const wasLive = this.isLive;
    this.#source?.close();
    this.#source = null;
    this.#hasHeard = false;
    if (wasLive) this.#onChange();
  }

  /** The program stays until each page has shown the verdict, or has been closed. */
  #sayDone() {
    navigator.sendBeacon(`done?page=${this.#page}`);
  }
}
