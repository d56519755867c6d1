// One row of a result, and what opens beneath it.

import { ask, queryHref, source, tidy } from "./api.js";
import { chart, courseOf, sparkline } from "./chart.js";
import { loadNames } from "./completion.js";
import { fill, h, linkButton, paragraph } from "./dom.js";
import { chip, label } from "./format.js";
import { identity, itemsOf, kindOf, sidesOf } from "./kinds.js";
import { examplesOf, goesWith, leavingOut, narrowed, questionOf } from "./questions.js";

const FIRST_CHIPS = 9;

export function patternText(row) {
  const [given, follows] = sidesOf(row);
  return given.map(label).join(" + ") + (follows === undefined ? "" : ` → ${label(follows)}`);
}

function pattern(row) {
  if (row.partner !== undefined) return chip(row.partner); // under a heading that names the item
  const [given, follows] = sidesOf(row);
  return [given.map(chip), follows !== undefined && [h("span.arrow", null, "→"), chip(follows)]];
}

/** The longest bar among these rows. */
export function scaleOf(rows, kind) {
  const sizes = rows.map((row) => Math.max(Math.abs(kind.value(row)), kind.against?.(row) ?? 0));
  return sizes.reduce((most, size) => Math.max(most, size), 0) || 1;
}

function bar(row, kind, scale) {
  const value = kind.value(row);
  const against = kind.against?.(row);
  const part = (selector, size) => h(selector, { "--size": Math.abs(size) / scale });
  return h(
    "span.bars",
    { "aria-hidden": "true" },
    part(value < (against ?? 0) ? "i.value.falling" : "i.value", value),
    against !== undefined && part("i.against", against),
  );
}

/** `view` has the list's `id`, `query` and `scale` and, for a schedule, `history` and `isNew`. */
export function rowElement(row, view) {
  const kind = kindOf(view.query);
  const isChange = row.direction && questionOf(view.query) === "changed";
  const summary = h(
    "button.row",
    { type: "button", id: view.id + identity(row), "aria-expanded": "false" },
    h(
      "span.what",
      null,
      h(
        "span.items",
        null,
        pattern(row),
        isChange && h(`span.tag.${row.direction}`, null, row.direction),
        view.isNew?.(row) && h("span.tag.new", null, "new"),
      ),
      h("span.detail", null, kind.detail(row)),
    ),
    view.history?.length > 1 && sparkline(courseOf(row, view.history, kind)),
    bar(row, kind, view.scale),
    h("span.figure", null, kind.figure?.(row) ?? kind.format(kind.value(row))),
  );
  const element = h("li", null, summary);
  summary.addEventListener("click", () => {
    const wasOpen = element.classList.contains("open");
    element.classList.toggle("open");
    summary.setAttribute("aria-expanded", !wasOpen);
    if (wasOpen) element.lastChild.remove();
    else element.append(drawer(row, view));
  });
  return element;
}

function drawer(row, { query, history }) {
  const kind = kindOf(query);
  const isWith = questionOf(query) === "with";
  const isOfGoods = !isWith && questionOf(query) !== "failures" && query.kind !== "causes";
  const narrow = query.kind === "complete" ? "Add to the basket" : "Narrow to this";
  const course = () => [{ label: kind.measure, values: courseOf(row, history, kind) }];
  return h(
    "div.drawer",
    null,
    h(
      "div.actions",
      null,
      linkButton("narrow", narrow, queryHref(narrowed(query, row))),
      isOfGoods &&
        linkButton("with", "What goes with it?", queryHref(goesWith(query, itemsOf(row)))),
      linkButton("close", "Leave out", queryHref(leavingOut(query, row))),
      history && source.is_live && h("small", null, "This list is paused while a row is open."),
    ),
    row.aliases?.length && [
      h("h4", null, "The same baskets also have"),
      h("div.items", null, others(row.aliases)),
    ],
    history?.length > 1 && chart(course(), history, kind),
    h("h4", null, "Examples"),
    examples(query, row),
  );
}

/** A long basket's first items, and a button for the rest. */
function others(items) {
  const rest = items.slice(FIRST_CHIPS);
  const onclick = ({ target }) => target.replaceWith(...rest.map(chip));
  const more = h("button.rest", { type: "button", onclick }, `and ${rest.length} more`);
  return [items.slice(0, FIRST_CHIPS).map(chip), rest.length && more];
}

function examples(query, row) {
  const node = h("div.examples", null, paragraph("Looking for examples…"));
  const own = new Set(itemsOf(row));
  const basket = (items) =>
    h(
      "div.items",
      null,
      items.filter((item) => own.has(item)).map((item) => h("mark", null, chip(item))),
      others(items.filter((item) => !own.has(item))),
    );
  const show = (baskets) =>
    fill(node, baskets?.length ? baskets.map(basket) : paragraph("The window holds none now."));
  if (row.examples) loadNames().then(() => show(row.examples));
  else {
    Promise.all([ask(tidy(examplesOf(query, row))), loadNames()])
      .then(([result]) => show(result.patterns[0]?.examples))
      .catch((error) => fill(node, paragraph(`No examples: ${error.message}`)));
  }
  return node;
}
