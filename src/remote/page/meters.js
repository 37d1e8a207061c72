// The meters, each of which is a button to listen with.

import { byId, fill, make, setText } from "./dom.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Meter} Meter */

/**
 * @param {Meter} meter
 * @param {Meter | undefined} other
 */
export function isSameMic(meter, other) {
  return meter.prototype === other?.prototype && meter.mic === other.mic;
}

/**
 * @param {State} state
 * @param {Meter | undefined} heard the one that is being listened to
 */
export function showMeters({ meters, words }, heard) {
  const names = meters.map(({ prototype, mic }) => ({ prototype, mic }));
  fill("meters", names, ({ prototype, mic }, index) => {
    const tile = make("button", "meter", make("span", "", String(mic)), make("b", ""), make("i", ""));
    tile.dataset.index = String(index);
    return prototype === names[index - 1]?.prototype ? [tile] : [make("h2", "", prototype), tile];
  });
  byId("meters").querySelectorAll("button").forEach((tile, index) => {
    const [meter, [reading, share]] = [meters[index], words.meters[index]];
    tile.dataset.state = meter.state;
    tile.setAttribute("aria-label", `${meter.prototype} mic ${meter.mic}: ${reading}`);
    tile.setAttribute("aria-pressed", String(isSameMic(meter, heard)));
    setText(tile.children[1], reading);
    /** @type {HTMLElement} */ (tile.children[2]).style.transform = `scaleX(${share})`;
  });
}
