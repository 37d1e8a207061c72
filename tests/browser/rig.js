// A simulated trip that serves its page, and a network to it that can be made to fail.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** @typedef {import("node:test").TestContext} TestContext */

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** For a machine that is very busy. No test waits this long unless it fails. */
export const PATIENCE_MS = 60_000;
const WINDRIG = process.env.WINDRIG ?? join(ROOT, "target/release/windrig");

/**
 * @template T
 * @param {() => T | Promise<T>} look
 * @returns {Promise<NonNullable<T>>}
 */
export async function until(look) {
  for (const began = Date.now(); Date.now() - began < PATIENCE_MS; await sleep(100)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`this never came true: ${look}`);
}

/**
 * Records on the built-in simulated rig until the test or a phone ends the trip.
 * @param {TestContext} test
 * @param {(profile: string) => string} alter
 * @param {string[]} options
 */
export async function startTrip(test, alter, ...options) {
  const cwd = await mkdtemp(join(tmpdir(), "windrig-browser-"));
  await writeFile(join(cwd, "rig.toml"), alter(await readFile(join(ROOT, "rig-profiles/simulated.toml"), "utf8")));
  const words = ["record", "rig.toml", "--out", "trip", ...options, "--serve"];
  const recorder = spawn(WINDRIG, words, { cwd, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(recorder, "exit").then(([code]) => /** @type {number | null} */ (code));
  test.after(async () => {
    recorder.kill("SIGKILL");
    await exited;
    await rm(cwd, { recursive: true });
  });
  let log = "";
  recorder.stderr.setEncoding("utf8").on("data", (text) => (log += text));
  const [link] = await until(() => {
    if (recorder.exitCode !== null) throw new Error(log);
    return log.match(/http:\/\/\S+\/(?=\s)/);
  });
  return {
    link: new URL(link),
    exited,
    log: () => log,
    /** @returns {Promise<import("../../src/remote/page/state.js").State>} */
    state: async () => (await fetch(`${link}state`)).json(),
    /**
     * Runs another command in the trip's folder, and gives its JSON.
     * @param {string[]} command
     */
    run: (...command) =>
      new Promise((give) => execFile(WINDRIG, [...command, "--json"], { cwd }, (_, out) => give(out))).then(JSON.parse),
  };
}

/**
 * Passes connections on to a port. A radio that goes out of range says nothing: the bytes just stop.
 * @param {TestContext} test
 * @param {number} port
 */
export async function startNetwork(test, port) {
  const network = { port: 0, carriesRequests: true, carriesAnswers: true, answersLagMs: 0, connections: 0 };
  /** @type {Set<import("node:net").Socket>} */
  const sockets = new Set();
  const server = createServer((phone) => {
    const trip = connect(port, "127.0.0.1");
    network.connections++;
    // A stream that has lost bytes can never be used again.
    let isWhole = true;
    phone.on("data", (bytes) => (isWhole &&= network.carriesRequests) && trip.write(bytes));
    trip.on("data", (bytes) => {
      if (!(isWhole &&= network.carriesAnswers)) return;
      if (network.answersLagMs > 0) setTimeout(() => phone.write(bytes), network.answersLagMs);
      else phone.write(bytes);
    });
    for (const [one, other] of [[phone, trip], [trip, phone]]) {
      sockets.add(one);
      one.on("error", () => {}).on("close", () => other.end());
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  network.port = /** @type {import("node:net").AddressInfo} */ (server.address()).port;
  return network;
}
