// A result: what was mined, and its rows. Only the rows in sight are ever built.

import { queryHref, source } from "./api.js";
import { button, fill, h, icon, notice, paragraph } from "./dom.js";
import { counted, label, period, visible, whole } from "./format.js";
import { itemsOf, kindOf } from "./kinds.js";
import { goesWith, questionOf } from "./questions.js";
import { rowElement, scaleOf } from "./rows.js";

const ROWS_AT_A_TIME = 50;
const GROUPS_AT_A_TIME = 12;
const SEARCH_FROM = 20;

/** Which baskets the result speaks of. */
export function minedText(result) {
  const mined = result.mined ?? result.window;
  const parts = [counted(mined.baskets, "basket")];
  if (mined.baskets !== result.window.baskets) {
    parts[0] = `${whole(mined.baskets)} of ${counted(result.window.baskets, "basket")}`;
  }
  if (typeof mined.target_baskets === "number") {
    const sides =
      questionOf(result.query) === "changed" ? ["recent", "earlier"] : ["failing", "others"];
    parts.push(
      `${whole(mined.target_baskets)} ${sides[0]}, ${whole(mined.baseline_baskets)} ${sides[1]}`,
    );
  }
  if (mined.start && mined.end) parts.push(period(mined.start, mined.end));
  return parts.join(" · ");
}

export const notes = (result) =>
  (result.notes ?? []).map((note) => h("p.note", null, icon("info"), visible(note)));

/** What to say of a result with no rows. */
export function emptiness(result) {
  if (result.error)
    return notice(
      "failures",
      "The query failed",
      h("p.problem", null, visible(result.error.message)),
    );
  if (!result.window.baskets) {
    const { pending } = result.window;
    return notice(
      "wait",
      "The window is still empty",
      paragraph(
        pending
          ? `${counted(pending, "basket")} will count once the first pane is sealed.`
          : `No baskets have arrived${source.is_live ? ". Check the input with “panemine check”" : ""}.`,
      ),
    );
  }
  if (result.notes?.length) {
    return notice(
      "search",
      "Nothing to show",
      result.notes.map((note) => paragraph(visible(note))),
    );
  }
  const [title, advice] = {
    changed: [
      "Nothing has changed",
      "No difference is larger than chance would give. Try a longer or a shorter recent period.",
    ],
    failures: [
      "Nothing stands out",
      "Failures are spread as chance would spread them. Try another condition, or fewer baskets.",
    ],
  }[questionOf(result.query)] ?? [
    "Nothing found",
    "Lower the least share, or remove a filter, under “More options”.",
  ];
  return notice("search", title, paragraph(advice));
}

function key(kind) {
  return h(
    "div.key",
    null,
    h("span.value", null, kind.measure),
    kind.baseline && h("span.against", null, kind.baseline),
  );
}

export function groupsOf(rows) {
  return [...Map.groupBy(rows, (row) => row.item)];
}

/** These rows, or for `partners` these `[item, rows]` groups. `view` is as `rowElement` takes it. */
export function listOf(entries, view) {
  const kind = kindOf(view.query);
  const rowsOf = (rows, scale) =>
    h(
      "ol.rows",
      null,
      rows.map((row) => rowElement(row, { ...view, scale })),
    );
  if (view.query.kind !== "partners") return [key(kind), rowsOf(entries, scaleOf(entries, kind))];
  return h(
    "div.groups",
    null,
    entries.map(([item, rows]) =>
      h(
        "section.group",
        null,
        h(
          "h3",
          null,
          h("a", { href: queryHref(goesWith(view.query, [item])) }, h("bdi", null, label(item))),
        ),
        rowsOf(rows, scaleOf(rows, kind)),
      ),
    ),
  );
}

/** All of a result's rows, with a search box. `show` may be called again, with a newer result. */
export function browser() {
  let result, view, entries, texts;
  let pages = 1;
  const input = h("input", {
    id: "find",
    type: "search",
    placeholder: "Find an item",
    "aria-label": "Find an item",
  });
  const search = h("label.search", null, icon("search"), input);
  const title = h("div");
  const body = h("div");
  const isGrouped = () => result.query.kind === "partners";

  function found() {
    const words = input.value
      .toLowerCase()
      .split(/\s+/)
      .filter((word) => word);
    if (!words.length) return entries;
    const searched = (entry) => (isGrouped() ? [entry[0]] : itemsOf(entry));
    texts ??= entries.map((entry) =>
      searched(entry)
        .flatMap((item) => [item, label(item)])
        .join(" ")
        .toLowerCase(),
    );
    return entries.filter((_, place) => words.every((word) => texts[place].includes(word)));
  }

  function draw() {
    if (!entries.length) return fill(body, emptiness(result));
    const matches = found();
    if (!matches.length)
      return fill(body, notice("search", "No row has that item", paragraph("Try fewer letters.")));
    const shown = matches.slice(0, pages * (isGrouped() ? GROUPS_AT_A_TIME : ROWS_AT_A_TIME));
    const more = () => {
      pages += 1;
      draw();
    };
    fill(
      body,
      notes(result),
      listOf(shown, view),
      shown.length < matches.length &&
        h(
          "footer.more",
          null,
          button(null, "Show more", more, { id: "more" }),
          `${whole(shown.length)} of ${whole(matches.length)}`,
        ),
    );
  }

  function show(newResult, newView) {
    [result, view, texts] = [
      newResult,
      { id: "row", query: newResult.query, ...newView },
      undefined,
    ];
    entries = isGrouped() ? groupsOf(result.patterns) : result.patterns;
    const size = counted(entries.length, isGrouped() ? "item" : kindOf(result.query).noun);
    fill(title, h("h2", null, size), !result.error && h("p.meta", null, minedText(result)));
    search.hidden = entries.length < SEARCH_FROM && !input.value;
    draw();
  }

  input.addEventListener("input", () => {
    pages = 1;
    draw();
  });
  return { element: h("section.card.result", null, h("header", null, title, search), body), show };
}
