// Calls to the server, and the address of each view.

export class Failed extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** The server's last word on itself: the source's facts, its state and its schedules. */
export const source = {};

/** The catalog's names, as far as results have given them. */
export const names = new Map();

const NAME_FIELDS = Object.entries({
  items: "names",
  item: "name",
  partner: "partner_name",
  antecedent: "antecedent_names",
  consequent: "consequent_name",
});

function learnNames(result) {
  const [first = {}] = result.patterns;
  for (const [field, nameField] of NAME_FIELDS.filter(([, nameField]) => nameField in first)) {
    for (const row of result.patterns) {
      const [items, given] = [[row[field]].flat(), [row[nameField]].flat()];
      items.forEach(
        (item, place) => given[place] && given[place] !== item && names.set(item, given[place]),
      );
    }
  }
  return result;
}

export function setToken(token) {
  localStorage.setItem("panemine.token", token);
}

async function call(path, parameters, options) {
  const token = localStorage.getItem("panemine.token");
  const headers = token ? { Authorization: `Bearer ${encodeURI(token)}` } : {};
  let response, body;
  try {
    response = await fetch(path + search(parameters), { headers, ...options });
    body = await (response.ok && path === "csv" ? response.blob() : response.json());
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Failed({ code: "no_server", message: "The server doesn't answer." });
  }
  if (!response.ok) throw new Failed(body.error);
  return body;
}

export const status = () => call("status");

export const send = (request, signal) =>
  call("query", {}, { method: "POST", body: JSON.stringify(request), signal }).then(learnNames);

export const ask = (query, signal) => send({ query, key: currentKey() }, signal);

export const csv = (result) => call("csv", {}, { method: "POST", body: JSON.stringify(result) });

export const newest = (id) =>
  call(`results/${encodeURIComponent(id)}`, { key: currentKey() }).then(learnNames);

export async function history(id, rows, after) {
  const parameters = { key: currentKey(), rows, after };
  return (await call(`history/${encodeURIComponent(id)}`, parameters)).map(learnNames);
}

function search(parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value || value === 0);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

// A view is all in the address's fragment, so that a link to it shows the same.

export const place = () => new URLSearchParams(location.hash.split("?").slice(1).join("?"));

export function currentKey() {
  if (!source.per_key) return undefined;
  return place().get("key") ?? source.schedules.flatMap((schedule) => schedule.keys)[0];
}

export const href = (parameters) => `#/${search({ key: currentKey(), ...parameters })}`;

export const queryHref = (query) => href({ query: JSON.stringify(tidy(query)) });

/** Without the fields that are empty. */
export function tidy(query) {
  const isSet = ([, value]) => value !== undefined && value !== null && value.length !== 0;
  return Object.fromEntries(Object.entries(query).filter(isSet));
}
