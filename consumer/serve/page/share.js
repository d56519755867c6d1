// Taking a view elsewhere: as a link, a CSV file, a request or a command.

import { currentKey, href, names, place, queryHref, source } from "./api.js";
import { button, dialog, h, paragraph, toast } from "./dom.js";

async function copy(text, what) {
  if (!navigator.clipboard) { // a page served over plain HTTP has none
    const box = h("input", { readonly: true, value: text, "aria-label": what });
    dialog(`Copy the ${what}`, box);
    return box.select();
  }
  await navigator.clipboard.writeText(text);
  toast(`Copied the ${what}.`);
}

export function linkAction() {
  const link = () => new URL(href(Object.fromEntries(place())), location.href).href;
  return button("link", "Copy link", () => copy(link(), "link"));
}

function cell(value) {
  if (typeof value === "number") return String(value);
  const text = Array.isArray(value) ? value.map(listed).join(", ") : String(value ?? "");
  // A spreadsheet would run a cell that starts as a formula does.
  const inert = /^[\s]*[=+\-@]|^[\t\r]/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

const listed = (item) => (Array.isArray(item) || /[,"]/.test(item) ? JSON.stringify(item) : item);

function withNames(row) {
  const named = (item) => names.get(item) ?? item;
  const fields = ["items", "antecedent", "consequent", "item", "partner"].filter((field) => field in row);
  const added = fields.map((field) => [`${field}_name`, [row[field]].flat().map(named)]);
  return { ...row, ...Object.fromEntries(added) };
}

/** `rowsOf` gives the rows, when they are wanted. */
export function csvAction(name, rowsOf) {
  return button("download", "CSV", async () => {
    const found = await rowsOf();
    if (!found.length) return toast("There are no rows to download.");
    const rows = names.size ? found.map(withNames) : found;
    const columns = [...rows.reduce((all, row) => Object.keys(row).reduce((set, field) => set.add(field), all), new Set())];
    const lines = [columns.join(), ...rows.map((row) => columns.map((column) => cell(row[column])).join())];
    const url = URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
    h("a", { href: url, download: `${name}.csv` }).click();
    URL.revokeObjectURL(url);
  });
}

function shellWord(word) {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  if (/\p{Cc}/u.test(word)) {
    const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return `$'${word.replace(/[\p{Cc}\\']/gu, escaped)}'`;
  }
  if (word.includes("'") && !/["$`\\!]/.test(word)) return `"${word}"`;
  return `'${word.replaceAll("'", "'\\''")}'`;
}

function commandFor(query) {
  const options = Object.entries({ ...query, key: currentKey() ?? [] }).flatMap(([field, values]) =>
    [values].flat().map(String).flatMap((value) => {
      const option = `--${field.replaceAll("_", "-")}`;
      return value.startsWith("-") ? [`${option}=${value}`] : [option, value];
    }));
  return [...source.command, ...options].map(shellWord).join(" ");
}

export function queryAction(query) {
  return button("code", "Query", () => {
    const command = commandFor(query);
    const editor = h("textarea", { rows: 10, spellcheck: "false", "aria-label": "The query as JSON" },
      JSON.stringify(query, null, 2));
    const problem = h("p.problem", { role: "alert" });
    const request = () => JSON.stringify({ query, key: currentKey() });
    const askIt = () => {
      try {
        location.hash = queryHref(JSON.parse(editor.value));
        box.close();
      } catch (error) {
        problem.textContent = `That is not a query: ${error.message}`;
      }
    };
    const box = dialog("This question as a query",
      h("h4", null, "JSON"), paragraph("For a schedule or a request. You can change it here."), editor, problem,
      h("div.actions", null, button(null, "Ask this", askIt, { class: "primary" }),
        button(null, "Copy for POST /query", () => copy(request(), "request"))),
      h("h4", null, "Command"), h("pre", null, command),
      h("div.actions", null, button(null, "Copy command", () => copy(command, "command"))));
  });
}
