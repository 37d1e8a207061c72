// Plays one microphone, live. Plain HTTP has no AudioWorklet, and an <audio> element buffers for
// seconds, so the pieces are scheduled one after the other as they come.

/** @typedef {import("./state.js").Meter} Meter */

/** Rides out the network's jitter. */
const CUSHION_S = 0.3;
/** A card delivers up to half a second at once. With more than this waiting, playing skips ahead. */
const MAX_WAITING_S = 1.1;
/** A stream that has fallen this far behind the clock is begun afresh. */
const MAX_BEHIND_S = 1.5;
const SAMPLE_BYTES = 3;
/** The RIFF header, before the first chunk. */
const RIFF_BYTES = 12;

/**
 * Where the samples of a WAV file begin; null if its header is not all there yet.
 * @param {Uint8Array} bytes
 */
function startOfSamples(bytes) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  for (let at = RIFF_BYTES; at + 8 <= bytes.length; at += 8 + view.getUint32(at + 4, true)) {
    if (String.fromCharCode(...bytes.subarray(at, at + 4)) === "data") return at + 8;
  }
  return null;
}

/**
 * The whole 24-bit samples in `bytes`.
 * @param {Uint8Array} bytes
 */
function decode(bytes) {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const samples = new Float32Array(Math.floor(bytes.length / SAMPLE_BYTES));
  for (let index = 0, at = 0; index < samples.length; index++, at += SAMPLE_BYTES) {
    samples[index] = (view.getInt8(at + 2) * 65536 + view.getUint16(at, true)) / 2 ** 23;
  }
  return samples;
}

export class Listening {
  #context;
  #volume;
  #stream = new AbortController();
  /** @type {Set<AudioBufferSourceNode>} */
  #waiting = new Set();
  /** The context's frame at which the next piece begins. */
  #next = 0;
  #isWanted = true;

  /**
   * Must be called from a tap, or the browser allows no sound.
   * @param {Meter} meter
   * @param {number} gainDb
   */
  constructor(meter, gainDb) {
    this.meter = meter;
    // At the card's own rate the pieces join without a click.
    this.#context = new AudioContext({ sampleRate: meter.rate_hz, latencyHint: "playback" });
    this.#volume = new GainNode(this.#context);
    // A gust can be 50 dB above the programme.
    const limiter = new DynamicsCompressorNode(this.#context, { threshold: -12, knee: 6, ratio: 20 });
    this.#volume.connect(limiter).connect(this.#context.destination);
    this.setGain(gainDb);
    void this.#follow();
  }

  get isPlaying() {
    return this.#context.state === "running" && this.#waiting.size > 0;
  }

  /** @param {number} gainDb */
  setGain(gainDb) {
    this.#volume.gain.value = 10 ** (gainDb / 20);
  }

  stop() {
    this.#isWanted = false;
    this.#stream.abort();
    void this.#context.close();
  }

  async #follow() {
    while (this.#isWanted) {
      void this.#context.resume();
      // Whatever went wrong, the page shows that nothing plays, and the cure is the same.
      await this.#receive().catch(() => {});
      await new Promise((resume) => setTimeout(resume, 300));
    }
  }

  async #receive() {
    const stream = (this.#stream = new AbortController());
    let due = Date.now() + 1000 * MAX_BEHIND_S;
    const watchdog = setInterval(() => Date.now() > due && stream.abort(), 200);
    try {
      const query = new URLSearchParams({ prototype: this.meter.prototype, mic: String(this.meter.mic) });
      const response = await fetch(`listen?${query}`, { signal: stream.signal });
      if (!response.ok || !response.body) return;
      const reader = response.body.getReader();
      let [left, isPastHeader] = [new Uint8Array(0), false];
      for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
        const bytes = new Uint8Array(left.length + piece.value.length);
        bytes.set(left);
        bytes.set(piece.value, left.length);
        /** @type {number | null} */
        const start = isPastHeader ? 0 : startOfSamples(bytes);
        isPastHeader = start !== null;
        const samples = decode(bytes.subarray(start ?? bytes.length));
        left = bytes.subarray((start ?? 0) + samples.length * SAMPLE_BYTES);
        due += (1000 * samples.length) / this.meter.rate_hz;
        if (samples.length > 0) this.#play(samples);
      }
    } finally {
      clearInterval(watchdog);
    }
  }

  /** @param {Float32Array<ArrayBuffer>} samples */
  #play(samples) {
    const { currentTime, sampleRate } = this.#context;
    const ahead = this.#next / sampleRate - currentTime;
    if (ahead <= 0 || ahead > MAX_WAITING_S) {
      for (const old of this.#waiting) old.stop();
      this.#waiting.clear();
      this.#next = Math.round((currentTime + CUSHION_S) * sampleRate);
    }
    const buffer = new AudioBuffer({ length: samples.length, sampleRate });
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(this.#context, { buffer });
    source.onended = () => this.#waiting.delete(source);
    source.connect(this.#volume);
    source.start(this.#next / sampleRate);
    this.#waiting.add(source);
    this.#next += samples.length;
  }
}
