// Taking a view elsewhere: as a link, a CSV file, a request or a command.

import { csv, currentKey, href, place, queryHref, source } from "./api.js";
import { button, dialog, h, paragraph, toast } from "./dom.js";

async function copy(text, what) {
  if (!navigator.clipboard) {
    // a page served over plain HTTP has none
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

/** `resultOf` gives the result, when it is wanted. */
export function csvAction(name, resultOf, attributes) {
  async function download() {
    const result = await resultOf();
    if (!result?.patterns.length) return toast("There are no rows to download.");
    const url = URL.createObjectURL(await csv(result));
    h("a", { href: url, download: `${name}.csv` }).click();
    URL.revokeObjectURL(url);
  }
  const tryIt = () => download().catch((error) => toast(`No download: ${error.message}`));
  return button("download", "CSV", tryIt, attributes);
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
    [values]
      .flat()
      .map(String)
      .flatMap((value) => {
        const option = `--${field.replaceAll("_", "-")}`;
        return value.startsWith("-") ? [`${option}=${value}`] : [option, value];
      }),
  );
  return [...source.command, ...options].map(shellWord);
}

export function queryAction(query) {
  return button("code", "Query", () => {
    const words = commandFor(query);
    const editor = h(
      "textarea",
      { rows: 10, spellcheck: "false", "aria-label": "The query as JSON" },
      JSON.stringify(query, null, 2),
    );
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
    const box = dialog(
      "This question as a query",
      h("h4", null, "JSON"),
      paragraph("For a schedule or a request. You can change it here."),
      editor,
      problem,
      h(
        "div.actions",
        null,
        button(null, "Ask this", askIt, { class: "primary" }),
        button(null, "Copy for POST /query", () => copy(request(), "request")),
      ),
      h("h4", null, "Command"),
      h(
        "pre",
        null,
        words.map((word, place) => [place > 0 && " ", h("span", null, word)]),
      ),
      h(
        "div.actions",
        null,
        button(null, "Copy command", () => copy(words.join(" "), "command")),
      ),
    );
  });
}
