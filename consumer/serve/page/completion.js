// Completing item and field names, from an ordinary query for the commonest items.

import { ask, currentKey, source } from "./api.js";
import { nameOf, testFor } from "./conditions.js";
import { button, fill, h } from "./dom.js";
import { chip, fieldOf, label, visible, whole } from "./format.js";

const MOST_ITEMS = 20_000;
const MOST_SHOWN = 8;
const FRESH_MS = 30_000;

let cached = {};

/** `{item, count}` for the window's items, commonest first. Empty if the worker doesn't answer. */
export function vocabulary(by) {
  const subject = JSON.stringify([currentKey(), by]);
  if (cached.subject !== subject || Date.now() > cached.until) {
    const entry = { subject, until: Date.now() + FRESH_MS };
    entry.items = ask({ kind: "frequent", top_k: MOST_ITEMS, max_length: 1, by })
      .then((result) => result.patterns.map(({ items: [item], count }) => ({ item, count })))
      .catch(() => []);
    entry.items.then((items) => items.length || (entry.until = 0));
    cached = entry;
  }
  return cached.items;
}

/** The vocabulary's rows have every item's name, if the catalog gives names. */
export const loadNames = async () => source.catalog_columns.includes("name") && vocabulary();

function matching(items, typed) {
  const words = typed
    .toLowerCase()
    .split(/[\s=()'"]+/)
    .filter((word) => word && word !== "has");
  const matches = ({ item }) => {
    const text = `${item} ${label(item)}`.toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const exact = items.filter(({ item }) => item === typed);
  return [...new Set([...exact, ...items.filter(matches)])].slice(0, MOST_SHOWN);
}

function fieldsIn(items) {
  const fields = new Set(items.map(({ item }) => fieldOf(item)?.[0]).filter((field) => field));
  return [...fields].map((item) => ({ item }));
}

// Each of these gives the options for what is typed: `{value, shown, count}`.

export const itemOptions = (by) => async (typed) =>
  matching(await vocabulary(by), typed).map(({ item, count }) => ({
    value: item,
    shown: label(item),
    count,
  }));

export const fieldOptions = async (typed) =>
  matching(fieldsIn(await vocabulary()), typed).map(({ item }) => ({
    value: item,
    shown: visible(item),
  }));

/** Completes the last test of a condition. */
export async function conditionOptions(typed) {
  const [, before = "", last] = /^(.*(?:\b(?:and|or|not)\s+|(?<!has)\())?(.*)$/is.exec(typed);
  const items = await vocabulary();
  const fields = /[\s=]/.test(last) ? [] : matching(fieldsIn(items), last).slice(0, 3);
  const tests = [
    ...fields.map(({ item }) => ({ test: `${nameOf(item)} = `, isPartial: true })),
    ...matching(items, last).map(({ item, count }) => ({ test: testFor(item), count })),
  ];
  return tests
    .filter(({ test }) => test !== last)
    .map(({ test, ...rest }) => ({ value: before + test, shown: visible(test), ...rest }));
}

/** A text box that offers options. `choose` gets the one picked or, on Enter, what is typed. */
export function combobox(attributes, optionsFor, choose) {
  let options = [];
  let active = -1;
  const list = h("ul.options", { id: `${attributes.id}-options`, role: "listbox", tabindex: -1 });
  const input = h("input", {
    role: "combobox",
    autocomplete: "off",
    spellcheck: "false",
    autocapitalize: "off",
    "aria-controls": list.id,
    "aria-expanded": "false",
    ...attributes,
  });

  function show(found, place = -1) {
    [options, active] = [found, place];
    fill(
      list,
      options.map((option, index) =>
        h(
          "li",
          {
            id: `${list.id}-${index}`,
            role: "option",
            "aria-selected": String(index === active),
            onmousedown: (event) => event.preventDefault(), // or the box loses focus before the click
            onclick: () => pick(option),
          },
          h("bdi", null, option.shown),
          option.count && h("small", null, whole(option.count)),
        ),
      ),
    );
    input.setAttribute("aria-expanded", options.length > 0);
    input.setAttribute("aria-activedescendant", active < 0 ? "" : `${list.id}-${active}`);
  }

  async function offer() {
    const typed = input.value;
    const found = await optionsFor(typed);
    if (input.value === typed && document.activeElement === input) show(found);
  }

  function pick(option) {
    input.value = option.value;
    show([]);
    if (option.isPartial) offer();
    else choose(option.value);
  }

  input.addEventListener("input", offer);
  input.addEventListener("click", offer);
  input.addEventListener("blur", () => show([]));
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const from = active < 0 && step < 0 ? 0 : active;
    if (step && options.length) show(options, (from + step + options.length) % options.length);
    else if (step) offer();
    else if (event.key === "Enter") pick(options[active] ?? { value: input.value });
    else if (event.key === "Escape") show([]);
    else return;
    event.preventDefault();
  });
  return h("div.combobox", null, input, list);
}

/** A list of items, each removable, and a box that adds the best match for what is typed. */
export function picker(attributes, items, optionsFor, change) {
  const removable = (item) =>
    h(
      "span.picked",
      null,
      chip(item),
      button("close", null, () => change(items.filter((other) => other !== item)), {
        "aria-label": `Remove ${label(item)}`,
      }),
    );
  async function add(typed) {
    const [best] = typed ? await optionsFor(typed) : [];
    change([...new Set([...items, best?.value ?? typed])].filter((item) => item));
  }
  const picked = h("span.all-picked", null, items.map(removable));
  if (items.length) loadNames().then((found) => found && fill(picked, items.map(removable)));
  return h("div.picker", null, picked, combobox(attributes, optionsFor, add));
}
