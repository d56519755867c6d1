// The controls of a question. Each shows a field of the query, and asks again when it changes.

import { queryHref, source } from "./api.js";
import { combobox, conditionOptions, fieldOptions, itemOptions, picker } from "./completion.js";
import { targetOf } from "./conditions.js";
import { h } from "./dom.js";
import { counted, duration } from "./format.js";
import { inForm, isForm, QUESTIONS, questionOf } from "./questions.js";

const MORE = ["where", "include", "exclude", "exclude_fields", "by", "last_panes"];
const MOST_PANE_CHOICES = 12;

let isMoreOpen = false;

function paneChoices(most, current) {
  const step = Math.ceil(most / MOST_PANE_CHOICES);
  const all = Array.from({ length: most }, (_, place) => place + 1);
  const text = (panes) =>
    source.pane_seconds ? duration(panes * source.pane_seconds) : counted(panes, "pane");
  return all
    .filter((panes) => panes <= 3 || panes % step === 0 || panes === current)
    .map((panes) => [panes, `the last ${text(panes).replace(/^1 /, "")}`]);
}

/** `submit` gets the query that the controls now stand for. */
export function form(query, submit) {
  const draft = { ...query };
  const question = questionOf(query);
  const change = (fields) => submit(Object.assign(draft, fields));
  const field = (id, text, control, width = "") =>
    h(`div.field${width}`, null, h("label", { for: id }, text), control);

  function condition(id, text, placeholder, value, fieldsOf) {
    const oninput = (event) => Object.assign(draft, fieldsOf(event.target.value.trim()));
    const choose = (typed) => change(fieldsOf(typed.trim()));
    return field(
      id,
      text,
      combobox({ id, placeholder, value, oninput, class: "code" }, conditionOptions, choose),
      ".wide",
    );
  }

  function items(
    id,
    text,
    placeholder,
    optionsFor,
    changed = (chosen) => change({ [id]: chosen }),
  ) {
    return field(
      id,
      text,
      picker({ id, placeholder }, query[id] ?? [], optionsFor, changed),
      ".wide",
    );
  }

  function select(id, text, choices) {
    const onchange = (event) => change({ [id]: choices[event.target.selectedIndex][0] });
    const options = choices.map(([value, shown]) =>
      h("option", { selected: value === query[id] }, shown),
    );
    return field(id, text, h("div.select", null, h("select", { id, onchange }, options)));
  }

  function number(id, text, scale = 1, others = {}) {
    const value = query[id] && Number((query[id] * scale).toPrecision(12));
    const oninput = ({ target }) =>
      Object.assign(draft, others, {
        [id]: Number((target.value / scale).toPrecision(12)) || undefined,
      });
    return field(
      id,
      text,
      h("input", {
        id,
        type: "number",
        min: 0,
        step: "any",
        placeholder: "Automatic",
        value,
        oninput,
      }),
    );
  }

  const itemsInWindow = itemOptions(query.by);
  const recent = paneChoices(source.panes - 1, query.recent_panes);
  const toBasket = (basket) =>
    submit({ ...inForm(draft, { kind: basket.length ? "complete" : "partners" }), basket });
  const main = {
    together: () => items("include", "With these items", "Any. Type to find one", itemsInWindow),
    earns: () => items("include", "With these items", "Any. Type to find one", itemsInWindow),
    changed: () => recent.length && select("recent_panes", "“Of late” means", recent),
    failures: () => [
      condition(
        "target_where",
        "A failure is",
        "status >= 500",
        targetOf(query),
        (target_where) => ({ target_where, target: undefined }),
      ),
      query.kind === "causes" &&
        recent.length &&
        select("recent_panes", "Only what is new in", [[undefined, "any time"], ...recent]),
    ],
    with: () => items("basket", "Items in the basket", "Type to find one", itemsInWindow, toBasket),
  }[question]();

  const groupings = source.catalog_columns.filter((column) => column !== "name");
  const hasPatterns = !["causes", "partners", "complete"].includes(query.kind);
  const more = h(
    "details",
    { open: isMoreOpen || MORE.some((name) => name !== "include" && query[name]) },
    h("summary", { onclick: () => (isMoreOpen = !more.open) }, "More options"),
    h(
      "div.fields",
      null,
      condition(
        "where",
        "Only baskets where",
        "has('wine') AND size() < 20",
        query.where,
        (where) => ({ where }),
      ),
      query.kind === "contrast" && items("include", "With these items", "Any", itemsInWindow),
      items("exclude", "Leave out items", "None", itemsInWindow),
      question !== "earns" && items("exclude_fields", "Leave out fields", "None", fieldOptions),
    ),
    h(
      "div.fields",
      null,
      recent.length &&
        select("last_panes", "Look at", [
          [undefined, "the whole window"],
          ...paneChoices(source.panes - 1, query.last_panes),
        ]),
      groupings.length &&
        select("by", "Group items by", [
          [undefined, "nothing"],
          ...groupings.map((column) => [column, column]),
        ]),
      hasPatterns &&
        query.kind !== "weighted" &&
        number("min_support", "Least share, %", 100, { min_count: undefined }),
      hasPatterns && number("max_length", "Most items"),
      query.kind === "partners"
        ? number("per_item", "Partners for each")
        : number("top_k", "Most rows"),
    ),
  );

  const forms = QUESTIONS[question].forms();
  function onsubmit(event) {
    event.preventDefault();
    const unpicked = [...event.target.querySelectorAll(".picker input")].find(
      (input) => input.value,
    );
    if (unpicked) unpicked.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    else submit(draft);
  }
  return h(
    "form.card.question",
    { onsubmit },
    forms.length > 1 &&
      h(
        "div.segments",
        null,
        forms.map(([text, each], place) =>
          h(
            "a",
            {
              id: `form-${place}`,
              href: queryHref(inForm(query, each)),
              "aria-current": isForm(query, each) && "true",
            },
            text,
          ),
        ),
      ),
    h("div.fields", null, main, h("button.button.primary", { id: "ask" }, "Ask")),
    more,
  );
}
