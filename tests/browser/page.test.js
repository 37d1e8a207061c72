// The phone's page, against paced simulated trips. Every step waits for a condition, never for a time.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { openPhone, startBrowser } from "./phone.js";
import { startTrip, until } from "./rig.js";

const MARKUP = `<img src=x onerror="throw 1"> & <b>tram</b>`;

const browser = await startBrowser();
after(() => browser.close());

test("two phones run a trip", async (t) => {
  const trip = await startTrip(t, (profile) => profile, "--duration", "10m", "--site", "Roof B");
  const one = await openPhone(t, browser, trip.link);
  const other = await openPhone(t, browser, trip.link, { width: 320, height: 520, canVibrate: false });
  const notes = async () => (await trip.state()).words.notes.map(([, text]) => text);

  await t.test("each shows the whole dashboard, and says what to expect of it", async () => {
    await one.sees(/heard by 16 of 16/);
    await one.sees(/^\d+\.\d m\/s$/);
    await one.sees(/^\d+:\d\d left$/);
    assert.equal(await one.page.locator(".meter").count(), 16);
    assert.equal(await one.page.locator("#coverage .cell").count(), 60);
    await one.sees("turn the automatic screen lock off");
    await other.sees("This browser cannot vibrate");
    await one.picture("welcome");
    await one.tap("Tap to let alarms vibrate");
    await other.tap("Understood");
    await one.picture("recording");
    await other.picture("recording-small");
  });

  await t.test("notes from a phone and a shell appear on both, as text", async () => {
    await one.tap("Note");
    await one.picture("note");
    await one.tap("tram");
    await one.isConfirmed("Note “tram”");
    await one.tap("Note");
    await one.page.getByRole("textbox").fill(MARKUP);
    await one.tap("Add");
    await other.sees(MARKUP);
    assert.equal(await other.page.locator("img").count(), 0);
    await trip.run("note", "trip", "from a shell");
    await one.sees("from a shell");
  });

  await t.test("what one begins, the other shows and can end", async () => {
    await one.tap("STOP HEAD");
    await other.sees("The head is held");
    await other.tap("Resume head");
    await one.sees("Pause head");
    await other.tap("Bad stretch");
    await other.picture("bad-small");
    await other.tap("5 s ago");
    await one.sees("MARKED BAD");
    await one.picture("marked-bad");
    await one.tap("End bad stretch");
    await other.sees("RECORDING");
  });

  await t.test("a microphone plays only after the operator has spoken of earphones", async () => {
    await one.tap(/^shielded mic 3/);
    await one.sees("Are you wearing earphones?");
    assert.equal((await one.senses()).soundContexts, 0);
    await one.tap("I wear earphones");
    await one.sees("Hearing shielded mic 3");
    // The programme arrives at -54 dBFS. Bytes that were out of step would be noise at full scale.
    await until(async () => (await one.senses()).peaks.some((peak) => peak > 1e-3));
    assert.ok(Math.max(...(await one.senses()).peaks) < 0.1);
    await one.page.locator("#listening").scrollIntoViewIfNeeded();
    await one.picture("listening");
    await one.tap("Silence");
    await one.page.locator("#coverage").scrollIntoViewIfNeeded();
    await one.picture("coverage");
    await one.page.locator("#ask-end").scrollIntoViewIfNeeded();
    await one.picture("bottom");
  });

  await t.test("a lost connection hides every figure, and a note whose answer was lost is made once", async () => {
    one.network.carriesAnswers = false;
    await one.sees("No connection");
    assert.doesNotMatch(await one.page.locator("body").innerText(), /m\/s|RECORDING|left|°/);
    await until(async () => (await one.senses()).tones > 0);
    await one.picture("lost");
    await one.tap("Note");
    await one.tap("rain");
    await one.sees("FAILED: Note “rain”");
    await one.picture("failed");
    await until(async () => (await notes()).includes("rain"));
    one.network.carriesAnswers = true;
    await one.sees("RECORDING");
    await one.tap("Send again");
    await one.isConfirmed("Note “rain”");
    assert.deepEqual(await notes(), ["tram", MARKUP, "from a shell", "rain"]);
  });

  await t.test("states that come late are not live, on a new connection either", async () => {
    one.network.answersLagMs = 3000;
    await one.sees("No connection");
    const before = one.network.connections;
    await until(async () => {
      assert.equal(await one.page.locator("#phase").textContent(), "NOT LIVE");
      return one.network.connections > before + 1;
    });
    one.network.answersLagMs = 0;
    await one.sees("RECORDING");
  });

  await t.test("ending takes two taps, and the verdict waits for a phone that is out of reach", async () => {
    other.network.carriesRequests = other.network.carriesAnswers = false;
    await one.tap("End the trip…");
    await one.picture("end");
    await one.tap("No, go on");
    assert.equal((await trip.state()).phase, "recording");
    await one.tap("End the trip…");
    await one.tap("Yes, end the trip");
    await one.sees("Nothing was lost.");
    await one.picture("verdict");
    await until(() => trip.log().includes("for 1 phone"));
    other.network.carriesRequests = other.network.carriesAnswers = true;
    await other.sees("Nothing was lost.");
    assert.equal(await trip.exited, 0);
    const status = await trip.run("status", "trip");
    assert.equal(status.notes.length, 4);
    assert.ok(status.excluded_s.operator > 1);
  });
});

test("a trip with faults and a head that is turned by hand", async (t) => {
  const faults = `
    [[simulation.fault]]
    kind = "dead_mic"
    prototype = "shielded"
    mic = 2
    at = "0.1s"
    [[simulation.fault]]
    kind = "anemometer_unplugged"
    at = "3s"`;
  const byHand = (/** @type {string} */ profile) =>
    profile.replace(/(\[head\]\s+driver = )"simulated"/, '$1"manual"') + faults;
  const trip = await startTrip(t, byHand);
  const phone = await openPhone(t, browser, trip.link);

  await t.test("alarms fill the screen and vibrate, in silence, until they are acknowledged", async () => {
    const alarm = phone.page.getByRole("alertdialog");
    await alarm.getByText("shielded mic 2 did not hear").waitFor();
    await alarm.getByText("no wind from the anemometer").waitFor();
    await phone.picture("alarm");
    await alarm.tap({ position: { x: 5, y: 5 } });
    await until(async () => (await phone.senses()).vibrations.some((beats) => beats[0] === 500));
    await phone.tap("Acknowledge all 2");
    await phone.page.locator("#standing").getByText("shielded mic 2").waitFor();
    await phone.page.getByRole("button", { name: "shielded mic 2: DEAF" }).waitFor();
    assert.equal(await phone.page.locator("#wind-speed").textContent(), "–");
    assert.equal((await phone.senses()).soundContexts, 0);
  });

  await t.test("a turn is asked for and confirmed", async () => {
    await phone.sees("Turn the head to 0°");
    await phone.picture("manual-turn");
    await phone.tap("I have turned it");
    await until(async () => (await trip.state()).head_deg === 0);
  });

  await t.test("the verdict names the loss", async () => {
    await phone.tap("End the trip…");
    await phone.tap("Yes, end the trip");
    await phone.sees(/Data was lost: .*dead microphone/);
    await phone.picture("verdict-loss");
    await phone.tap("Seen");
    assert.equal(await trip.exited, 3);
  });
});

test("a delay is counted down, and the trip can be called off", async (t) => {
  const trip = await startTrip(t, (profile) => profile, "--delay", "10m");
  const phone = await openPhone(t, browser, trip.link);
  await phone.sees(/^\d+:\d\d to start$/);
  await phone.sees(/^\d+\.\d m\/s$/);
  await phone.picture("delay");
  await phone.tap("End the trip…");
  await phone.tap("Yes, end the trip");
  await phone.sees(/called off before it began/);
  assert.equal(await trip.exited, 1);
});
