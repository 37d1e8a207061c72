// Headless Chromium as a phone, with a record of what it would have made the operator feel and hear.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";

import { PATIENCE_MS, ROOT, startNetwork, until } from "./rig.js";

/** @typedef {{ vibrations: number[][], soundContexts: number, tones: number, peaks: number[], told: string[] }} Senses */

/** Not `localhost`, where a browser would grant what it denies to plain HTTP. */
const HOST = "rig.test";
const SCREENSHOTS = process.env.SCREENSHOTS ?? join(ROOT, "target/screenshots");

export function startBrowser() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? onPath.find((path) => existsSync(path)),
    args: [`--host-resolver-rules=MAP ${HOST} 127.0.0.1, MAP * ~NOTFOUND`, "--no-proxy-server", "--disable-gpu"],
  });
}

/**
 * Runs in the page, before its own script.
 * @param {boolean} canVibrate
 */
function recordSenses(canVibrate) {
  /** @type {Senses} */
  const senses = { vibrations: [], soundContexts: 0, tones: 0, peaks: [], told: [] };
  // A confirmation is gone again sooner than a busy machine may look.
  new MutationObserver(() => {
    const latest = document.querySelector(".receipt.done")?.textContent;
    if (latest && latest !== senses.told.at(-1)) senses.told.push(latest);
  }).observe(document, { childList: true, subtree: true });
  Reflect.deleteProperty(Navigator.prototype, "vibrate");
  if (canVibrate) Object.assign(navigator, { vibrate: (/** @type {number[]} */ beats) => senses.vibrations.push(beats) });
  Object.assign(window, {
    senses,
    AudioContext: class extends AudioContext {
      number = ++senses.soundContexts;
    },
    OscillatorNode: class extends OscillatorNode {
      number = ++senses.tones;
    },
    AudioBufferSourceNode: class extends AudioBufferSourceNode {
      number = senses.peaks.push(this.buffer?.getChannelData(0).reduce((a, b) => Math.max(a, Math.abs(b)), 0) ?? 0);
    },
  });
}

/**
 * Opens the link on a phone that has a network of its own.
 * @param {import("node:test").TestContext} test
 * @param {import("playwright-core").Browser} browser
 * @param {URL} link
 */
export async function openPhone(test, browser, link, { width = 390, height = 720, canVibrate = true } = {}) {
  const network = await startNetwork(test, Number(link.port));
  const context = await browser.newContext({ viewport: { width, height }, isMobile: true, hasTouch: true });
  context.setDefaultTimeout(PATIENCE_MS);
  await context.addInitScript(recordSenses, canVibrate);
  const page = await context.newPage();
  /** @type {string[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(String(error)));
  page.on("console", (line) => /Content Security Policy/.test(line.text()) && errors.push(line.text()));
  test.after(async () => {
    await context.close();
    assert.deepEqual(errors, []);
  });
  await page.goto(`http://${HOST}:${network.port}${link.pathname}`);
  /** @returns {Promise<Senses>} */
  const senses = () => page.evaluate(() => Reflect.get(window, "senses"));
  return {
    page,
    network,
    /** @param {string | RegExp} name */
    tap: (name) => page.getByRole("button", { name, exact: true }).tap(),
    /** @param {string | RegExp} text */
    sees: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    senses,
    /** @param {string} label of a command */
    isConfirmed: (label) => until(async () => (await senses()).told.includes(`✓ ${label}`)),
    /**
     * Keeps a picture of the screen, and insists that it suits a thumb.
     * @param {string} name
     */
    async picture(name) {
      await page.screenshot({ path: join(SCREENSHOTS, `${name}.png`), animations: "disabled" });
      assert.deepEqual(await page.evaluate(findFlaws), [], name);
    },
  };
}

/** Runs in the page. */
function findFlaws() {
  const flaws = [];
  for (const button of document.querySelectorAll("button")) {
    const { width, height, left, right, x, y } = button.getBoundingClientRect();
    if (width === 0) continue;
    if (Math.min(width, height) < 44) flaws.push(`${button.textContent} is small`);
    if (left < 0 || right > innerWidth || button.scrollWidth > width) flaws.push(`${button.textContent} is cut off`);
    const isOnTop = document.elementFromPoint(x + width / 2, y + height / 2) === button;
    if (button.id === "stop" && !isOnTop) flaws.push("the head cannot be stopped");
  }
  return flaws;
}
