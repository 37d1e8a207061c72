// The map of cells, with the fastest wind on top.

import { byId, fill, make } from "./dom.js";

/** As many as fit the narrowest phone. */
const MAX_ANGLE_LABELS = 6;

/** @param {import("./state.js").Coverage} coverage */
export function showCoverage({ speed_edges_mps: edges, sector_centres_deg: angles, per_cell_s, seconds }) {
  const step = Math.ceil(angles.length / MAX_ANGLE_LABELS);
  const front = Math.max(angles.indexOf(0), 0);
  const labels = angles.map((angle, sector) => ((sector - front) % step ? "" : String(Math.round(angle))));
  const rows = seconds.map((cells, bin) => ({
    label: `${edges[bin]}–${edges[bin + 1]}`,
    percents: cells.map((time) => Math.min(100, Math.floor((100 * time) / per_cell_s))),
  }));
  byId("coverage").style.gridTemplateColumns = `max-content repeat(${angles.length}, minmax(0, 1fr))`;
  fill("coverage", rows.reverse(), ({ label, percents }, index) => {
    const cells = percents.map((percent) => {
      const cell = make("div", percent === 100 ? "cell full" : "cell");
      cell.style.setProperty("--share", `${percent}%`);
      return cell;
    });
    const scale = index === rows.length - 1 ? ["", ...labels] : [];
    return [make("div", "speed", label), ...cells, ...scale.map((text) => make("div", "angle", text))];
  });
}
