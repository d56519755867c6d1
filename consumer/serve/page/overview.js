// The first view: every schedule's newest result at a glance.

import { href, newest, queryHref, source } from "./api.js";
import { fill, h, heading, icon, notice, paragraph } from "./dom.js";
import { visible, whole } from "./format.js";
import { History, isHeld, moveElement, movesIn, pauseAction, rowView, waiting } from "./live.js";
import { offered, QUESTIONS, questionOf } from "./questions.js";
import { emptiness, groupsOf, listOf, minedText, notes } from "./result.js";
import { csvAction, linkAction } from "./share.js";

const CARD_ROWS = 6;

function card(id) {
  const history = new History(id, 3 * CARD_ROWS);
  const element = h("section.card.schedule");
  let shown;

  async function tick(schedule) {
    await history.update();
    if (shown === history.results || (shown && isHeld(element))) return;
    const last = (shown = history.results).at(-1);
    const link = href({ schedule: id });
    const head = h(
      "header",
      null,
      h(
        "div",
        null,
        h("h2", null, h("a", { id: `open-${id}`, href: link }, h("bdi", null, visible(id)))),
        h(
          "p.meta",
          null,
          QUESTIONS[questionOf(schedule.query)].title,
          last && !last.error && ` · ${minedText(last)}`,
        ),
      ),
      last?.total > 0 &&
        h(
          "div.actions",
          null,
          csvAction(id, () => (last.total > last.patterns.length ? newest(id) : last), {
            id: `csv-${id}`,
          }),
          h(
            "a.button",
            { id: `all-${id}`, href: link },
            last.total > CARD_ROWS ? `All ${whole(last.total)}` : "Open",
          ),
        ),
    );
    const moves = movesIn(shown);
    const footer = moves.length && h("footer", null, moveElement(moves[0], 2));
    if (!last?.total)
      return fill(element, head, last ? emptiness(last) : waiting(schedule), footer);
    const entries =
      last.query.kind === "partners"
        ? groupsOf(last.patterns)
            .slice(0, 2)
            .map(([item, rows]) => [item, rows.slice(0, CARD_ROWS / 2)])
        : last.patterns.slice(0, CARD_ROWS);
    fill(element, head, notes(last), listOf(entries, rowView(id, shown, moves)), footer);
  }
  return { element, tick };
}

const questionLinks = () =>
  h(
    "div.starters",
    null,
    offered().map((name) =>
      h(
        "a.card",
        { href: queryHref(QUESTIONS[name].forms()[0][1]) },
        icon(name),
        h("b", null, QUESTIONS[name].title),
        h("span", null, QUESTIONS[name].about),
      ),
    ),
  );

export function overview() {
  const cards = new Map();
  const grid = h("div.cards");
  const title = source.is_live ? "Right now" : "Overview";
  let listed;

  async function tick() {
    const ids = source.schedules.map(({ id }) => id);
    for (const id of ids) if (!cards.has(id)) cards.set(id, card(id));
    await Promise.all(source.schedules.map((schedule) => cards.get(schedule.id).tick(schedule)));
    if (listed === JSON.stringify(ids)) return;
    listed = JSON.stringify(ids);
    fill(
      grid,
      ids.length
        ? ids.map((id) => cards.get(id).element)
        : h(
            "div.card",
            null,
            notice(
              "live",
              "Nothing is being watched yet",
              paragraph(
                "Ask a question below, then press “Keep watching” to follow its answer here.",
              ),
            ),
          ),
    );
  }

  const text = source.is_live
    ? "The newest answers to the questions that the worker keeps asking."
    : `What stands out in ${visible(source.name)}.`;
  const element = [
    heading(title, text, pauseAction(), linkAction()),
    grid,
    h("h2.section", null, "Ask a question"),
    questionLinks(),
  ];
  return { title, section: "live", element, tick };
}
