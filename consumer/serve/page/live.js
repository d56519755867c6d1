// Following a schedule: its recent results, what entered and left, and when to hold still.

import { currentKey, history as fetchHistory, queryHref, source } from "./api.js";
import { timeOf } from "./chart.js";
import { button, fill, h, icon, linkButton, notice, paragraph } from "./dom.js";
import { duration } from "./format.js";
import { identity } from "./kinds.js";
import { patternText } from "./rows.js";

const KEPT_RESULTS = 120;
const NEW_FOR_RESULTS = 5;

/** A schedule's recent results, oldest first, each cut to its first rows. */
export class History {
  results = [];

  constructor(id, rows) {
    Object.assign(this, { id, rows });
  }

  async update() {
    const kept = this.generation === source.generation ? this.results : [];
    const { generation } = source;
    const added = await fetchHistory(this.id, this.rows, kept.at(-1)?.number);
    if (added.length || kept !== this.results)
      this.results = [...kept, ...added].slice(-KEPT_RESULTS);
    this.generation = generation;
  }
}

/** The results in which something entered or left, newest first. */
export function movesIn(results) {
  const moves = results.map((result, place) => {
    const before = results[place - 1];
    if (!before || result.entered)
      return { result, entered: before ? result.entered : [], left: result.left ?? [] };
    const only = (one, other) => {
      const listed = new Set(other.patterns.map(identity));
      const isWhole = !other.error && other.total === other.patterns.length;
      return isWhole ? one.patterns.filter((row) => !listed.has(identity(row))) : [];
    };
    return { result, entered: only(result, before), left: only(before, result) };
  });
  return moves.filter(({ entered, left }) => entered.length || left.length).reverse();
}

export function rowView(id, results, moves) {
  const latest = results.slice(-NEW_FOR_RESULTS);
  const fresh = new Set(
    moves
      .filter(({ result }) => latest.includes(result))
      .flatMap(({ entered }) => entered.map(identity)),
  );
  const { query } = results.at(-1);
  return {
    id,
    query,
    history: query.kind === "partners" ? [] : results,
    isNew: (row) => fresh.has(identity(row)),
  };
}

export function moveElement({ result, entered, left }, most) {
  const line = (side, rows) =>
    rows.length &&
    h(
      "p",
      null,
      h(`span.tag.${side}`, null, side),
      h(
        "bdi",
        null,
        rows.slice(0, most).map(patternText).join(" · "),
        rows.length > most && " · and more",
      ),
    );
  return h(
    "div.move",
    null,
    h("time", null, timeOf(result)),
    h("div", null, line("entered", entered), line("left", left)),
  );
}

export const waiting = (schedule) =>
  notice(
    "wait",
    "No result yet",
    paragraph(
      source.per_key && !currentKey()
        ? "Choose a key, or wait for the first result."
        : `The first one comes ${schedule.every_seconds ? `within ${duration(Math.max(1, schedule.every_seconds))}` : "as panes are sealed"}.`,
    ),
    linkButton(null, "Ask it now", queryHref(schedule.query)),
  );

let isPaused = false;
let isPressing = false;
addEventListener("pointerdown", () => (isPressing = true));
for (const type of ["pointerup", "pointercancel"])
  addEventListener(type, () => (isPressing = false));

/** Rows must not move while the user reads one, or between the two halves of a click. */
export const isHeld = (element) =>
  isPaused ||
  isPressing ||
  element.querySelector(matchMedia("(hover)").matches ? "li.open, .plot:hover" : "li.open");

export function pauseAction() {
  isPaused = false;
  const toggle = button("pause", "Pause", () => {
    isPaused = !isPaused;
    fill(toggle, icon(isPaused ? "play" : "pause"), isPaused ? "Resume" : "Pause");
  });
  return source.is_live && toggle;
}
