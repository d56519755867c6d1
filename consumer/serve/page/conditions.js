// Writing conditions, in the language of `where`.

import { fieldOf } from "./format.js";

const PLAIN_NAME = /^[A-Za-z_]\w*(\.\w+)*$/;
const KEYWORD = /^(and|or|not|in|between|like|escape|is|null|true|false)$/i;

const quoted = (text, mark) => mark + text.replaceAll(mark, mark + mark) + mark;

export const nameOf = (field) =>
  PLAIN_NAME.test(field) && !KEYWORD.test(field) ? field : quoted(field, '"');

export const has = (item) => `has(${quoted(item, "'")})`;

/** The test that the baskets with this item meet. */
export function testFor(item) {
  const [field, operator, value] = fieldOf(item) ?? [];
  if (operator === "=") return `${nameOf(field)} = ${quoted(value, "'")}`;
  return has(item);
}

/** As `testFor`, for an item of a cause, which may stand for a range. */
export function testForCause(item) {
  const [field, operator, value] = fieldOf(item) ?? [];
  const isRange = operator && operator !== "=" && /^-?\d[\d.e+-]*$/i.test(value);
  return isRange ? `${nameOf(field)} ${operator} ${value}` : testFor(item);
}

export function allOf(...conditions) {
  const given = [...new Set(conditions.flat().filter((condition) => condition))];
  const grouped = (text) => (given.length > 1 && /\bor\b/i.test(text) ? `(${text})` : text);
  return given.map(grouped).join(" AND ");
}

/** A query's target as one condition, which is empty if it has none. */
export const targetOf = (query) => allOf((query.target ?? []).map(testFor), query.target_where);
