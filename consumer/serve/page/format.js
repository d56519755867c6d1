// Numbers, times and items as people read them.

import { names } from "./api.js";
import { h } from "./dom.js";

const numberFormat = (options) => new Intl.NumberFormat(undefined, options).format;
const dateFormat = (options) => new Intl.DateTimeFormat(undefined, options);

export const whole = numberFormat({ maximumFractionDigits: 0 });
const twoDigits = numberFormat({ maximumSignificantDigits: 2 });
export const score = numberFormat({ minimumFractionDigits: 3, maximumFractionDigits: 3 });
const twoDecimals = numberFormat({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const largeShare = numberFormat({
  style: "percent",
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
});
const smallShare = numberFormat({ style: "percent", maximumSignificantDigits: 2 });
export const change = numberFormat({ style: "percent", signDisplay: "always" });
const clock = dateFormat({ timeStyle: "medium" });
const calendar = dateFormat({ dateStyle: "medium", timeStyle: "short" });

export const rough = (number) => (Math.abs(number) >= 10 ? whole : twoDigits)(number);
export const amount = (number) => (Math.abs(number) >= 1000 ? whole : twoDecimals)(number);
export const percent = (share) => (share >= 0.01 ? largeShare : smallShare)(share);
export const times = (ratio) => `${rough(ratio)}×`;
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

const formatFor = (date) => (date.toDateString() === new Date().toDateString() ? clock : calendar);

export function moment(time) {
  return formatFor(new Date(time)).format(new Date(time));
}

export function period(start, end) {
  return formatFor(new Date(start)).formatRange(new Date(start), new Date(end));
}

export function duration(seconds) {
  const units = [
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
    [1, "second"],
  ];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size || seconds === size) ?? units[3];
  return counted(Math.round(seconds / size), unit);
}

/** With the characters that can't be seen, or that would turn the text around, spelt out. */
export function visible(text) {
  const spelt = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, spelt);
}

export const label = (item) => visible(names.get(item) ?? item);

/** `[field, operator, value]` for an item such as `status=500` or `bytes>=4096`, or null. */
export const fieldOf = (item) =>
  /^([\p{L}\p{N}_@$][^<>=]*)(>=|<=|<|>|=)(.*)$/su.exec(item)?.slice(1);

export function chip(item) {
  if (names.has(item)) return h("bdi.chip", { title: visible(item) }, label(item));
  const [field, operator, value] = fieldOf(item) ?? ["", "", item];
  return h("bdi.chip", null, field && h("span", null, visible(field + operator)), visible(value));
}
