// Sends commands, and shows of each whether it was done.

import { byId, drawNumber, make } from "./dom.js";
import { vibrate } from "./alerts.js";

/** @typedef {import("./state.js").Command} Command */
/** @typedef {{ done: boolean, message?: string }} Answer */

/** Longer than the trip accepts a late command, so that what is shown as failed cannot start the head. */
const PATIENCE_MS = 6000;
const TRY_MS = 3000;
const PAUSE_MS = 400;
const CONFIRMATION_MS = 2500;

/**
 * Tries until there is an answer or the time is up. The trip knows a repeat by its id.
 * @param {string} body
 * @returns {Promise<Answer | null>}
 */
async function post(body) {
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline) {
    const attempt = new AbortController();
    const timer = setTimeout(() => attempt.abort(), Math.min(TRY_MS, deadline - Date.now()));
    try {
      const headers = { "Content-Type": "application/json" };
      return await (await fetch("command", { method: "POST", headers, body, signal: attempt.signal })).json();
    } catch {
      await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    } finally {
      clearTimeout(timer);
    }
  }
  return null;
}

/**
 * @param {string} label
 * @param {() => void} act
 */
function button(label, act) {
  const element = make("button", "", label);
  element.addEventListener("click", act);
  return element;
}

/**
 * A failure stays on the screen until it is dismissed.
 * @param {Command} command
 * @param {string} label what to call it
 * @param {number} givenAt on the clock of `served_s`
 */
export function give(command, label, givenAt) {
  const body = JSON.stringify({ ...command, id: drawNumber(), given_s: givenAt });
  const receipt = make("div", "");
  /**
   * @param {string} state
   * @param {string} words
   * @param {Node[]} more
   */
  const tell = (state, words, ...more) => {
    // The latest news lies on top, and the latest failure comes first.
    byId("receipts")[state === "failed" ? "prepend" : "append"](receipt);
    receipt.className = `receipt ${state}`;
    receipt.replaceChildren(make("p", "", words), ...more);
  };
  const send = async () => {
    tell("sending", `Sending: ${label}`);
    const answer = await post(body);
    if (answer?.done) {
      for (const earlier of document.querySelectorAll(".receipt.done")) earlier.remove();
      tell("done", `✓ ${label}`);
      setTimeout(() => receipt.remove(), CONFIRMATION_MS);
      return;
    }
    // A note or a mark keeps its time, and a stop is never too late. The rest must be given afresh.
    const again = ["note", "mark", "stop"].includes(command.do) ? [button("Send again", () => void send())] : [];
    tell(
      "failed",
      `${answer ? "NOT DONE" : "FAILED"}: ${label}`,
      make("p", "", answer?.message ?? "No answer came, so do not count on it."),
      make("div", "row", ...again, button("Dismiss", () => receipt.remove())),
    );
    vibrate("failure");
  };
  void send();
}
