// What the page uses of `state`, for the type checker. `../state.rs` makes it.

export interface Meter {
  prototype: string;
  mic: number;
  rate_hz: number;
  state: "working" | "gone" | "clipped" | "deaf";
}

export interface Coverage {
  speed_edges_mps: number[];
  sector_centres_deg: number[];
  per_cell_s: number;
  /** By speed bin, then by sector. */
  seconds: number[][];
}

export interface Alarm {
  title: string;
  what: string;
  remedy: string | null;
  active: boolean;
  acknowledged: boolean;
}

export interface Verdict {
  title: string;
  headline: string;
  is_sound: boolean;
  figures: [label: string, value: string][];
  next: string[];
}

export interface State {
  title: string;
  has_anemometer: boolean;
  has_head: boolean;
  cautions: string[];
  phase: "waiting" | "opening" | "recording" | "closing" | "unwinding" | "ended";
  meters: Meter[];
  wind_speed_mps: number | null;
  wind_from_deg: number | null;
  head_deg: number | null;
  head_paused: boolean;
  prompt_deg: number | null;
  coverage: Coverage;
  marked_bad: boolean;
  served_s: number;
  last_alarm: number;
  words: {
    phase: string;
    time: string;
    time_left: string | null;
    supplies: string;
    wind: string;
    head: string;
    burst: string;
    prompt: string | null;
    coverage: string;
    meters: [reading: string, share: number][];
    alarms: Alarm[];
    findings: [severity: string, message: string][];
    notes: [time: string, text: string][];
    verdict: Verdict | null;
  };
}

export type Command =
  | { do: "note"; text: string }
  | { do: "mark"; last_s: number }
  | { do: "bad"; ago_s: number }
  | { do: "confirm"; angle_deg: number | null }
  | { do: "acknowledge"; through: number }
  | { do: "good" | "pause" | "resume" | "stop" | "end" };
