// The schedules' results as they come: all of them at a glance, and one in full.

import { currentKey, history as fetchHistory, href, newest, queryHref, send, source } from "./api.js";
import { heading } from "./ask.js";
import { chart, courseOf, leadersOf, timeOf } from "./chart.js";
import { button, dialog, fill, h, icon, linkButton, notice, paragraph } from "./dom.js";
import { counted, duration, visible, whole } from "./format.js";
import { identity, kindOf } from "./kinds.js";
import { offered, QUESTIONS, questionOf } from "./questions.js";
import { browser, emptiness, groupsOf, listOf, minedText, notes } from "./result.js";
import { patternText } from "./rows.js";
import { csvAction, linkAction, queryAction } from "./share.js";

const KEPT_RESULTS = 120;
const CARD_ROWS = 6;
const NEW_FOR_RESULTS = 5;
const LIVE_ROWS = 2000; // a larger result is fetched again only when the user asks

/** A schedule's recent results, oldest first, each cut to its first rows. */
class History {
  results = [];

  constructor(id, rows) {
    Object.assign(this, { id, rows });
  }

  async update() {
    const kept = this.generation === source.generation ? this.results : [];
    const { generation } = source;
    const added = await fetchHistory(this.id, this.rows, kept.at(-1)?.number);
    if (added.length || kept !== this.results) this.results = [...kept, ...added].slice(-KEPT_RESULTS);
    this.generation = generation;
  }
}

/** The results in which something entered or left, newest first. */
function movesIn(results) {
  const moves = results.map((result, place) => {
    const before = results[place - 1];
    if (!before || result.entered) return { result, entered: before ? result.entered : [], left: result.left ?? [] };
    const only = (one, other) => {
      const listed = new Set(other.patterns.map(identity));
      const isWhole = !other.error && other.total === other.patterns.length;
      return isWhole ? one.patterns.filter((row) => !listed.has(identity(row))) : [];
    };
    return { result, entered: only(result, before), left: only(before, result) };
  });
  return moves.filter(({ entered, left }) => entered.length || left.length).reverse();
}

function rowView(id, results, moves) {
  const latest = results.slice(-NEW_FOR_RESULTS);
  const fresh = new Set(moves.filter(({ result }) => latest.includes(result)).flatMap(({ entered }) => entered.map(identity)));
  const { query } = results.at(-1);
  return { id, query, history: query.kind === "partners" ? [] : results, isNew: (row) => fresh.has(identity(row)) };
}

function moveElement({ result, entered, left }, most) {
  const line = (side, rows) => rows.length && h("p", null, h(`span.tag.${side}`, null, side), h("bdi", null,
    rows.slice(0, most).map(patternText).join(" · "), rows.length > most && " · and more"));
  return h("div.move", null, h("time", null, timeOf(result)), h("div", null, line("entered", entered), line("left", left)));
}

function rhythm({ every_panes, every_seconds }) {
  if (every_panes) return `after every ${counted(every_panes, "pane").replace(/^1 /, "")}`;
  return every_seconds && `every ${duration(Math.max(1, every_seconds)).replace(/^1 /, "")}`;
}

const about = (schedule) =>
  [QUESTIONS[questionOf(schedule.query)].title, source.is_live && rhythm(schedule) && `Answered ${rhythm(schedule)}.`]
    .filter((text) => text).join(" ");

const waiting = (schedule) => notice("wait", "No result yet",
  paragraph(source.per_key && !currentKey() ? "Choose a key, or wait for the first result."
    : `The first one comes ${schedule.every_seconds ? `within ${duration(Math.max(1, schedule.every_seconds))}` : "as panes are sealed"}.`),
  linkButton(null, "Ask it now", queryHref(schedule.query)));

let isPaused = false;
let isPressing = false;
addEventListener("pointerdown", () => (isPressing = true));
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => (isPressing = false));

/** Rows must not move while the user reads one, or between the two halves of a click. */
const isHeld = (element) => isPaused || isPressing || 
  element.querySelector(matchMedia("(hover)").matches ? "li.open, .plot:hover" : "li.open");

function pauseAction() {
  isPaused = false;
  const toggle = button("pause", "Pause", () => {
    isPaused = !isPaused;
    fill(toggle, icon(isPaused ? "play" : "pause"), isPaused ? "Resume" : "Pause");
  });
  return source.is_live && toggle;
}

function card(id) {
  const history = new History(id, 3 * CARD_ROWS);
  const element = h("section.card.schedule");
  let shown;

  async function tick(schedule) {
    await history.update();
    if (shown === history.results || (shown && isHeld(element))) return;
    const last = (shown = history.results).at(-1);
    const link = href({ schedule: id });
    const head = h("header", null, h("div", null,
      h("h2", null, h("a", { id: `open-${id}`, href: link }, h("bdi", null, visible(id)))),
      h("p.meta", null, QUESTIONS[questionOf(schedule.query)].title, last && !last.error && ` · ${minedText(last)}`)),
      last?.total > 0 && h("div.actions", null,
        csvAction(id, () => (last.total > last.patterns.length ? newest(id) : last), { id: `csv-${id}` }),
        h("a.button", { id: `all-${id}`, href: link }, last.total > CARD_ROWS ? `All ${whole(last.total)}` : "Open")));
    if (!last?.total) return fill(element, head, last ? emptiness(last) : waiting(schedule));
    const moves = movesIn(shown);
    const entries = last.query.kind === "partners"
      ? groupsOf(last.patterns).slice(0, 2).map(([item, rows]) => [item, rows.slice(0, CARD_ROWS / 2)])
      : last.patterns.slice(0, CARD_ROWS);
    fill(element, head, notes(last), listOf(entries, rowView(id, shown, moves)),
      moves.length && h("footer", null, moveElement(moves[0], 2)));
  }
  return { element, tick };
}

const questionLinks = () => h("div.starters", null, offered().map((name) =>
  h("a.card", { href: queryHref(QUESTIONS[name].forms()[0][1]) },
    icon(name), h("b", null, QUESTIONS[name].title), h("span", null, QUESTIONS[name].about))));

export function overview() {
  const cards = new Map();
  const grid = h("div.cards");
  const title = source.is_live ? "Right now" : "Overview";
  let listed;

  async function tick() {
    const ids = source.schedules.map(({ id }) => id);
    for (const id of ids) if (!cards.has(id)) cards.set(id, card(id));
    await Promise.all(source.schedules.map((schedule) => cards.get(schedule.id).tick(schedule)));
    if (listed === (listed = JSON.stringify(ids))) return;
    fill(grid, ids.length ? ids.map((id) => cards.get(id).element) : h("div.card", null, notice("live", "Nothing is being watched yet",
      paragraph("Ask a question below, then press “Keep watching” to follow its answer here."))));
  }

  const text = source.is_live ? "The newest answers to the questions that the worker keeps asking." : `What stands out in ${visible(source.name)}.`;
  const element = [heading(title, text, pauseAction(), linkAction()),
    grid, h("h2.section", null, "Ask a question"), questionLinks()];
  return { title, section: "live", element, tick };
}

function removeAction(id) {
  return button("close", "Remove", () => {
    const problem = h("p.problem", { role: "alert" });
    const remove = () => send({ unschedule: id }).then(
      () => { box.close(); location.hash = href(); },
      (error) => (problem.textContent = visible(error.message)));
    const box = dialog("Remove this schedule?", paragraph("Its results will stop, for everyone who reads them."),
      problem, h("div.actions", null, button(null, "Remove the schedule", remove, { class: "primary" })));
  });
}

export function scheduleView(id) {
  const history = new History(id, 50);
  const list = browser();
  const [head, top, body, newer] = [h("div"), h("div.cards.course"), h("div"), h("div.newer")];
  let described, shown, result;

  async function load(last, moves) {
    result = last.total > last.patterns.length ? await newest(id) : last;
    list.show(result, rowView("row", shown, moves));
    fill(newer);
    if (!body.contains(list.element)) fill(body, newer, list.element);
  }

  async function tick() {
    const schedule = source.schedules.find((each) => each.id === id);
    if (described !== (described = JSON.stringify(schedule?.query ?? null))) {
      fill(head, heading(h("bdi", null, visible(id)), schedule && about(schedule), schedule && [
        pauseAction(), linkAction(), csvAction(id, () => result), queryAction(schedule.query),
        source.is_live && schedule.is_removable && removeAction(id)]));
      shown = result = undefined;
      fill(top);
      fill(body, !schedule && h("div.card", null, notice("search", "No schedule has this name",
        paragraph("It may have been removed."), linkButton(null, "See the schedules", href()))));
    }
    if (!schedule) return;
    await history.update();
    if (shown === history.results || (shown && (isHeld(body) || isHeld(top)))) return;
    const last = (shown = history.results).at(-1);
    if (!last) return fill(body, h("div.card", null, waiting(schedule)));
    const moves = movesIn(shown);
    fill(top, shown.length > 1 && last.query.kind !== "partners" && courseCards(shown, moves));
    if (!result || last.total <= LIVE_ROWS) await load(last, moves);
    else fill(newer, button(null, `Load the result of ${timeOf(last)}`, () => load(last, moves), { id: "newer" }));
  }

  const back = h("a.back", { href: href() }, icon("back"), "All schedules");
  return { title: visible(id), section: "live", element: [back, head, top, body], tick };
}

function courseCards(results, moves) {
  const last = results.at(-1);
  const kind = kindOf(last.query);
  const courses = leadersOf(results).map((row) => ({ label: patternText(row), values: courseOf(row, results, kind) }));
  const titled = (title, text, ...children) =>
    h("section.card", null, h("header", null, h("div", null, h("h2", null, title), h("p.meta", null, text))), children);
  return [
    courses.length && titled("Over time", `The leaders by ${kind.measure}, over ${counted(results.length, "result")}`, chart(courses, results, kind)),
    titled("Entered and left", moves.length ? "The latest changes to the list" : "The list has stayed the same",
      h("div.moves", null, moves.slice(0, 5).map((move) => moveElement(move, 2)))),
  ];
}
