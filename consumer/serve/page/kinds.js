// How a row of each kind is shown.
//
// `value` is the length of its bar and its course over time, and `format` writes such a value.
// `against` is what the value is compared with, `figure` stands beside the bar where that is not
// the value, and `detail` says the rest in words.

import { targetOf } from "./conditions.js";
import { amount, change, counted, percent, rough, score, times, whole } from "./format.js";

const baskets = (row) => counted(row.count, "basket");

const byShare = {
  noun: "pattern",
  measure: "share of baskets",
  value: (row) => row.support,
  format: percent,
  detail: baskets,
};

const KINDS = {
  closed: byShare,
  frequent: byShare,
  maximal: byShare,
  weighted: {
    noun: "pattern",
    measure: "baskets × weight",
    value: (row) => row.weighted_count,
    format: amount,
    detail: (row) => `${baskets(row)}, weight ${amount(row.weight)}`,
  },
  utility: {
    noun: "pattern",
    measure: "amount earned",
    value: (row) => row.utility,
    format: amount,
    detail: (row) => `${baskets(row)}, ${amount(row.utility / row.count)} each`,
  },
  rules: {
    noun: "rule",
    measure: "how often it follows",
    value: (row) => row.confidence,
    against: (row) => row.confidence / row.lift,
    baseline: "in any basket",
    format: percent,
    figure: (row) => times(row.lift),
    detail: (row) =>
      `${percent(row.confidence)} of the time, against ${percent(row.confidence / row.lift)} ` +
      `usually · ${baskets(row)}`,
  },
  contrast: {
    noun: "pattern",
    measure: "share of baskets",
    value: (row) => row.support,
    against: (row) => row.baseline_support,
    baseline: "baseline",
    format: percent,
    detail: (row) => `${baskets(row)}, against ${percent(row.baseline_support)} of the baseline`,
  },
  causes: {
    noun: "cause",
    measure: "failure rate",
    value: (row) => row.rate,
    against: (row) => row.expected_rate,
    baseline: "expected",
    format: percent,
    detail: (row) =>
      `${percent(row.rate)} of these ${whole(row.baskets)} fail, ` +
      `against ${percent(row.expected_rate)} expected`,
  },
  partners: {
    noun: "pair",
    measure: "score",
    value: (row) => row.score,
    format: score,
    detail: (row) => `in ${percent(row.confidence)} of its baskets, ${times(row.lift)} the usual`,
  },
  complete: {
    noun: "item",
    measure: "score",
    value: (row) => row.score,
    format: score,
    detail: () => "",
  },
};

// If every earlier basket holds a cause, nothing steady gives a scale, and the earlier count serves.
const hasScale = (row) => row.expected_rate < 1;
const expectedCount = (row) =>
  (row.baskets - row.count) * (hasScale(row) ? row.expected_rate / (1 - row.expected_rate) : 1);

// `causes` with no target: its rate is the share of a pattern's baskets that are recent.
const CHANGES = {
  noun: "change",
  measure: "recent baskets",
  value: (row) => row.count,
  against: expectedCount,
  baseline: "expected",
  format: whole,
  figure(row) {
    const ratio = row.count / expectedCount(row);
    if (ratio === Infinity) return "new";
    return ratio > 3 ? times(ratio) : change(ratio - 1);
  },
  detail: (row) =>
    `${counted(row.count, "recent basket")}, against ${rough(expectedCount(row))} ` +
    (hasScale(row) ? "expected" : "earlier"),
};

export const kindOf = (query) =>
  query.kind === "causes" && !targetOf(query) ? CHANGES : KINDS[query.kind];

/** The items of a row, or of a member of `entered` or `left`: those given, and one that follows. */
export function sidesOf(row) {
  if (typeof row === "string") return sidesOf({ item: row });
  if (Array.isArray(row)) return [row];
  if (row.antecedent) return [row.antecedent, row.consequent];
  return row.items ? [row.items] : [[row.item], row.partner];
}

export const itemsOf = (row) =>
  sidesOf(row)
    .flat()
    .filter((item) => item !== undefined);

export const identity = (row) => JSON.stringify(sidesOf(row).map((side) => side ?? null));
