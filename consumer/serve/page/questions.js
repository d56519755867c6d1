// The plain questions, and the queries that they stand for.

import { source } from "./api.js";
import { allOf, has, nameOf, targetOf, testFor, testForCause } from "./conditions.js";
import { fieldOf } from "./format.js";
import { itemsOf } from "./kinds.js";

const FAILED_ITEM = /=(error|err|fatal|failed|failure|fail)$|^(error|failed)=true$/i;
const SERVER_ERROR = /(status|code)[^=]*=5\d\d$/i;
// The fields that pick the baskets: they stay when the question changes.
const SCOPE = ["where", "last_panes", "since", "until", "by", "exclude", "exclude_fields"];
const BEST = { top_k: 50, min_length: 2 };

const recent = () => ({ recent_panes: Math.max(1, Math.round(source.panes / 4)) });
const contrast = { kind: "contrast", min_support: 0.01, top_k: 50 };

/** Each question has one or more forms: `[label, query]`. It opens on the first. */
export const QUESTIONS = {
  together: {
    title: "What goes together?",
    about: "The items that turn up in the same basket most often.",
    forms: () => [
      ["Combinations", { kind: "closed", ...BEST }],
      [
        "If this, then that",
        {
          kind: "rules",
          min_support: 0.01,
          min_confidence: 0.2,
          max_length: 3,
          min_improvement: 0.05,
          top_k: 50,
        },
      ],
      ["Single items", { kind: "frequent", top_k: 50, max_length: 1 }],
    ],
  },
  changed: {
    title: "What changed?",
    about: "What is more or less common of late than it was before.",
    forms: () => [
      ["Main changes", { kind: "causes", ...recent(), top_k: 10 }],
      ["All that rose", { ...contrast, ...recent(), direction: "rising" }],
      ["All that fell", { ...contrast, ...recent(), direction: "falling" }],
    ],
  },
  failures: {
    title: "What do failures share?",
    about: "The few things that set failing requests, or any baskets you choose, apart.",
    forms: () => [
      ["Main causes", { kind: "causes" }],
      ["All differences", { ...contrast, min_support: 0.05 }],
    ],
  },
  with: {
    title: "What goes with…?",
    about: "What to recommend beside a product, or to add to a basket.",
    forms: () => [
      ["For each item", { kind: "partners" }],
      ["For a basket", { kind: "complete" }],
    ],
  },
  earns: {
    title: "What earns most?",
    about: "The combinations that bring in the most, and not just the commonest.",
    forms: () =>
      [
        source.has_amounts && [
          "By amount",
          { kind: "utility", min_support: 0.005, max_length: 3, ...BEST },
        ],
        source.has_weights && ["By weight", { kind: "weighted", ...BEST }],
      ].filter((form) => form),
  },
};

export const offered = () =>
  Object.keys(QUESTIONS).filter((name) => QUESTIONS[name].forms().length);

export function questionOf(query) {
  if (["partners", "complete"].includes(query.kind)) return "with";
  if (["utility", "weighted"].includes(query.kind)) return "earns";
  if (!["causes", "contrast"].includes(query.kind)) return "together";
  return targetOf(query) || !query.recent_panes ? "failures" : "changed";
}

export const isForm = (query, form) =>
  query.kind === form.kind && (query.direction ?? "rising") === (form.direction ?? "rising");

const pick = (query, fields) => Object.fromEntries(fields.map((field) => [field, query[field]]));

/** The same baskets and sides, in another form of the same question. */
export function inForm(query, form) {
  const target_where = targetOf(query);
  const sides = target_where ? { target_where } : pick(query, ["recent_panes"]);
  return { ...form, ...pick(query, SCOPE), ...sides };
}

/** A guess, from the window's items, at the condition that a failure meets. */
export function likelyFailure(items) {
  const serverError = items.find((item) => SERVER_ERROR.test(item) && fieldOf(item));
  if (serverError) return `${nameOf(fieldOf(serverError)[0])} >= 500`;
  const failed = items.find((item) => FAILED_ITEM.test(item));
  return failed && testFor(failed);
}

const union = (first, second) => [...new Set([...(first ?? []), ...second])];
const without = (items, removed) => items?.filter((item) => !removed.includes(item));

/** The same question, about this row alone. */
export function narrowed(query, row) {
  const items = itemsOf(row);
  if (questionOf(query) === "with") return goesWith(query, union(query.basket, items));
  if (query.kind === "causes") {
    return { ...query, where: allOf(query.where, items.map(testForCause)) };
  }
  const max_length = query.max_length && Math.max(query.max_length, items.length + 1);
  return { ...query, include: union(query.include, items), max_length };
}

export function leavingOut(query, row) {
  if (query.kind === "causes") {
    return { ...query, where: allOf(query.where, `NOT (${allOf(row.items.map(testForCause))})`) };
  }
  const items = without(itemsOf(row), [...(query.include ?? []), ...(query.basket ?? [])]);
  return { ...query, exclude: union(query.exclude, items) };
}

export const goesWith = (query, basket) => ({ kind: "complete", ...pick(query, SCOPE), basket });

/** A query whose one row has examples of the baskets that this row counts. */
export function examplesOf(query, row) {
  const items = itemsOf(row);
  const scope = pick(query, ["last_panes", "since", "until"]);
  if (query.recent_panes && (row.direction ?? query.direction) !== "falling") {
    scope.last_panes = query.recent_panes;
  }
  const where = allOf(query.where, query.direction !== "falling" && targetOf(query));
  const one = { kind: "frequent", top_k: 1, examples: 5, ...scope };
  if (query.by) return { ...one, where, by: query.by, include: items, max_length: items.length };
  const tests = items.map(query.kind === "causes" ? testForCause : has);
  const sharesAnItem = query.basket?.map(has).join(" OR ");
  return { ...one, where: allOf(where, tests, sharesAnItem), max_length: 1 };
}
