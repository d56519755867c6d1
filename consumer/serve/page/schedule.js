// The view of one schedule: its course over time, what entered and left, and all its rows.

import { href, newest, send, source } from "./api.js";
import { chart, courseOf, leadersOf, timeOf } from "./chart.js";
import { button, dialog, fill, h, heading, icon, linkButton, notice, paragraph } from "./dom.js";
import { counted, duration, visible } from "./format.js";
import { kindOf } from "./kinds.js";
import { History, isHeld, moveElement, movesIn, pauseAction, rowView, waiting } from "./live.js";
import { QUESTIONS, questionOf } from "./questions.js";
import { browser } from "./result.js";
import { patternText } from "./rows.js";
import { csvAction, linkAction, queryAction } from "./share.js";

const HISTORY_ROWS = 50;
const LIVE_ROWS = 2000; // a larger result is fetched again only when the user asks

function rhythm({ every_panes, every_seconds }) {
  if (every_panes) return `after every ${counted(every_panes, "pane").replace(/^1 /, "")}`;
  return every_seconds && `every ${duration(Math.max(1, every_seconds)).replace(/^1 /, "")}`;
}

const about = (schedule) =>
  [
    QUESTIONS[questionOf(schedule.query)].title,
    source.is_live && rhythm(schedule) && `Answered ${rhythm(schedule)}.`,
  ]
    .filter((text) => text)
    .join(" ");

function removeAction(id) {
  return button("close", "Remove", () => {
    const problem = h("p.problem", { role: "alert" });
    const remove = () =>
      send({ unschedule: id }).then(
        () => {
          box.close();
          location.hash = href();
        },
        (error) => (problem.textContent = visible(error.message)),
      );
    const box = dialog(
      "Remove this schedule?",
      paragraph("Its results will stop, for everyone who reads them."),
      problem,
      h("div.actions", null, button(null, "Remove the schedule", remove, { class: "primary" })),
    );
  });
}

export function scheduleView(id) {
  const history = new History(id, HISTORY_ROWS);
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
    const asked = JSON.stringify(schedule?.query ?? null);
    if (described !== asked) {
      described = asked;
      fill(
        head,
        heading(
          h("bdi", null, visible(id)),
          schedule && about(schedule),
          schedule && [
            pauseAction(),
            linkAction(),
            csvAction(id, () => result),
            queryAction(schedule.query),
            source.is_live && schedule.is_removable && removeAction(id),
          ],
        ),
      );
      shown = result = undefined;
      fill(top);
      fill(
        body,
        !schedule &&
          h(
            "div.card",
            null,
            notice(
              "search",
              "No schedule has this name",
              paragraph("It may have been removed."),
              linkButton(null, "See the schedules", href()),
            ),
          ),
      );
    }
    if (!schedule) return;
    await history.update();
    if (shown === history.results || (shown && (isHeld(body) || isHeld(top)))) return;
    const last = (shown = history.results).at(-1);
    if (!last) return fill(body, h("div.card", null, waiting(schedule)));
    const moves = movesIn(shown);
    fill(top, shown.length > 1 && last.query.kind !== "partners" && courseCards(shown, moves));
    if (!result || last.total <= LIVE_ROWS) await load(last, moves);
    else
      fill(
        newer,
        button(null, `Load the result of ${timeOf(last)}`, () => load(last, moves), {
          id: "newer",
        }),
      );
  }

  const back = h("a.back", { href: href() }, icon("back"), "All schedules");
  return { title: visible(id), section: "live", element: [back, head, top, body], tick };
}

function courseCards(results, moves) {
  const last = results.at(-1);
  const kind = kindOf(last.query);
  const courses = leadersOf(results).map((row) => ({
    label: patternText(row),
    values: courseOf(row, results, kind),
  }));
  const titled = (title, text, ...children) =>
    h(
      "section.card",
      null,
      h("header", null, h("div", null, h("h2", null, title), h("p.meta", null, text))),
      children,
    );
  return [
    courses.length &&
      titled(
        "Over time",
        `The leaders by ${kind.measure}, over ${counted(results.length, "result")}`,
        chart(courses, results, kind),
      ),
    titled(
      "Entered and left",
      moves.length ? "The latest changes to the list" : "The list has stayed the same",
      h(
        "div.moves",
        null,
        moves.slice(0, 5).map((move) => moveElement(move, 2)),
      ),
    ),
  ];
}
