// Making and changing elements. Text only ever goes in as text.

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

/**
 * Text that stays the same is left alone, so that a screen reader does not repeat it.
 * @param {string | Element} target an element or its id
 * @param {string} text
 */
export function setText(target, text) {
  const element = typeof target === "string" ? byId(target) : target;
  if (element.textContent !== text) element.textContent = text;
}

/**
 * @param {string} id
 * @param {boolean} isShown
 */
export function show(id, isShown) {
  byId(id).hidden = !isShown;
}

/** @type {Map<string, string>} */
const filledFrom = new Map();

/**
 * Gives an element its children, unless it has them already. A button that was replaced under a
 * thumb would lose its tap.
 * @template T
 * @param {string} id
 * @param {T[]} items
 * @param {(item: T, index: number) => Node | Node[]} build
 */
export function fill(id, items, build) {
  const key = JSON.stringify(items);
  if (filledFrom.get(id) === key) return;
  filledFrom.set(id, key);
  byId(id).replaceChildren(...items.flatMap(build));
}

/**
 * @param {string} id
 * @param {() => void} act
 */
export function onTap(id, act) {
  byId(id).addEventListener("click", act);
}

/** A number that nobody else will draw. Plain HTTP has no `crypto.randomUUID`. */
export function drawNumber() {
  return String(crypto.getRandomValues(new BigUint64Array(1))[0]);
}
