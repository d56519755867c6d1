// Patterns' courses over a schedule's results. A course has a gap where its pattern wasn't listed.

import { fill, h, svg } from "./dom.js";
import { moment } from "./format.js";
import { identity } from "./kinds.js";

const SIZE = 100; // of the drawing, which the style sheet stretches
const GRID_STEPS = 4;
const SERIES = 6; // as many as the style sheet has colours
const SPARK_RESULTS = 40;

const rowsByIdentity = new WeakMap();

/** The row's value in each result, or undefined. */
export function courseOf(row, history, kind) {
  const id = identity(row);
  return history.map((result) => {
    if (!rowsByIdentity.has(result)) {
      rowsByIdentity.set(result, new Map(result.patterns.map((each) => [identity(each), each])));
    }
    const found = rowsByIdentity.get(result).get(id);
    return found && kind.value(found);
  });
}

export const timeOf = ({ window, published }) => {
  if (window?.end) return moment(window.end);
  return published ? moment(published * 1000) : `pane ${window.last_pane}`;
};

/** The unbroken runs of a course, each a list of `[x, y]`. */
function runsOf(values, low, high) {
  const runs = [];
  values.forEach((value, place) => {
    if (value === undefined) return;
    if (values[place - 1] === undefined) runs.push([]);
    const point = [place / (values.length - 1), 1 - (value - low) / (high - low)];
    runs.at(-1).push(point.map((share) => (SIZE * share).toFixed(2)));
  });
  return runs;
}

function line(runs, attributes) {
  return svg("path", { d: runs.map((run) => `M${run.join("L")}h0`).join(""), ...attributes });
}

function area(runs) {
  const closed = (run) => `M${run[0][0]},${SIZE}L${run.join("L")}V${SIZE}z`;
  return svg("path", { class: "area", d: runs.map(closed).join("") });
}

function drawing(className, ...children) {
  const box = { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none" };
  return svg("svg", { class: className, "aria-hidden": "true", ...box }, children);
}

/** From zero, so that noise doesn't look like a change. */
function extent(values) {
  const given = values.filter((value) => value !== undefined);
  const [low, high] = [Math.min(0, ...given), Math.max(0, ...given)];
  return [low, high > low ? high : 1];
}

export function sparkline(course) {
  const values = course.slice(-SPARK_RESULTS);
  const runs = runsOf(values, ...extent(values));
  return drawing("spark", area(runs), line(runs));
}

/** The rows to chart: the first of the newest result, and those that led the longest before. */
export function leadersOf(history) {
  const rows = history.at(-1).patterns;
  const leads = Map.groupBy(
    history.flatMap((result) => result.patterns.slice(0, 1)),
    identity,
  );
  const earlier = [...leads.values()].sort((one, other) => other.length - one.length);
  const wanted = [...rows.slice(0, SERIES / 2), ...earlier.map(([row]) => row), ...rows];
  return [...new Map(wanted.map((row) => [identity(row), row])).values()].slice(0, SERIES);
}

/** Round values that cover the extent. */
function ticksFor([low, high]) {
  const rough = (high - low) / GRID_STEPS;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return Array.from({ length: last - first + 1 }, (_, place) => (first + place) * step);
}

/** `courses` are `{label, values}`. The legend gives the values under the pointer, or the newest. */
export function chart(courses, history, kind) {
  const last = history.length - 1;
  const ticks = ticksFor(extent(courses.flatMap((course) => course.values)));
  const colour = (place) => ({ "--colour": `var(--series-${place + 1})` });
  const legend = h("ul.legend");
  const cursor = h("div.cursor", { hidden: true });

  function point(place) {
    cursor.hidden = place === undefined;
    cursor.style.setProperty("--at", place / last);
    fill(cursor, h("span", null, timeOf(history[place ?? last])));
    fill(
      legend,
      courses.map(({ label, values }, number) => {
        const value = values[place ?? last];
        const figure =
          value === undefined ? h("small", null, "not listed") : h("b", null, kind.format(value));
        return h("li", colour(number), h("bdi", null, label), figure);
      }),
    );
  }

  function follow(event) {
    const { left, width } = plot.getBoundingClientRect();
    point(Math.max(0, Math.min(last, Math.round((last * (event.clientX - left)) / width))));
  }

  const lines = courses.map(({ values }, place) =>
    line(runsOf(values, ticks[0], ticks.at(-1)), colour(place)),
  );
  const plot = h(
    "div.plot",
    { onpointermove: follow, onpointerleave: () => point() },
    ticks.map((tick, place) =>
      h(
        "div.tick",
        { "--at": place / (ticks.length - 1) },
        h("span", null, kind.format(tick).replace(/[.,]0{1,2}(?!\d)/, "")),
      ),
    ),
    drawing("lines", lines.reverse()),
    cursor,
  );
  const axis = [0, last].map((place) => h("span", null, timeOf(history[place])));
  point();
  return h(
    "figure.chart",
    { "aria-label": `The ${kind.measure} over time` },
    h("div", null, plot, h("div.axis", null, axis)),
    legend,
  );
}
