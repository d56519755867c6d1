// The frame around the views: which one the address names, and how the source is doing.

import {
  currentKey,
  Failed,
  href,
  place,
  queryHref,
  setToken,
  source,
  status,
  tidy,
} from "./api.js";
import { askView } from "./ask.js";
import { code, fill, h, icon, linkButton, notice, paragraph } from "./dom.js";
import { visible } from "./format.js";
import { overview } from "./overview.js";
import { offered, QUESTIONS } from "./questions.js";
import { scheduleView } from "./schedule.js";

const TICK_MS = 1000;

// For each state: a word for it and, if it is trouble, what has happened and what to do.
const STATES = {
  running: ["Live"],
  starting: ["Connecting"],
  no_worker: [
    "No worker",
    "No worker is running.",
    "Start one with ",
    code("panemine worker"),
    ". Results here stay as they were until then.",
  ],
  no_broker: [
    "No Kafka",
    "Kafka doesn't answer.",
    "Check the broker. This page carries on when it is back.",
  ],
  no_server: [
    "Offline",
    "The server doesn't answer.",
    "Start ",
    code("panemine serve"),
    " again. This page carries on when it is back.",
  ],
  failed: ["Failed", "Results can't be read.", "Mend this, and the page carries on: "],
};

const part = (id) => document.getElementById(id);

let view;
let leaving = new AbortController();
let shownState;
let shownKey;

function openView() {
  const parameters = place();
  if (parameters.has("schedule")) return scheduleView(parameters.get("schedule"));
  if (!parameters.has("query")) return overview();
  try {
    return askView(tidy(JSON.parse(parameters.get("query"))), leaving.signal);
  } catch {
    const advice = [
      paragraph("Part of it may have been cut off. Ask for it again."),
      linkButton(null, "Start over", href()),
    ];
    return {
      title: "Broken link",
      element: h("div.card", null, notice("link", "This link is broken", advice)),
    };
  }
}

/** Bring the view up to date. A call that fails is made again next time. */
function tick() {
  view.ticking = view.tick?.().catch((error) => {
    if (!(error instanceof Failed)) reportError(error);
  });
}

function navigate() {
  leaving.abort();
  leaving = new AbortController();
  const before = view?.title;
  view = openView();
  shownKey = currentKey();
  document.title = `${view.title} · ${source.name} · panemine`;
  fill(part("view"), view.element);
  drawNavigation();
  drawState();
  if (before && view.title !== before) scrollTo(0, 0);
  if (before && document.activeElement === document.body)
    part("view").focus({ preventScroll: true });
  tick();
}

function drawNavigation() {
  const link = (name, text, target) =>
    h(
      "a",
      { id: `nav-${name}`, href: target, "aria-current": name === view.section && "page" },
      icon(name),
      text,
    );
  fill(
    part("nav"),
    link("live", source.is_live ? "Right now" : "Overview", href()),
    h("h2", null, "Ask"),
    offered().map((name) =>
      link(name, QUESTIONS[name].title, queryHref(QUESTIONS[name].forms()[0][1])),
    ),
  );
  part("nav")
    .querySelector("[aria-current]")
    ?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function keyBox() {
  const keys = h("datalist", { id: "keys" });
  const onfocus = () =>
    fill(
      keys,
      [...new Set(source.schedules.flatMap((each) => each.keys))].map((value) =>
        h("option", { value }),
      ),
    );
  const onchange = ({ target }) =>
    (location.hash = href({ ...Object.fromEntries(place()), key: target.value }));
  return h(
    "label.key-box",
    null,
    "Key",
    h("input", { id: "key", list: "keys", value: currentKey(), onfocus, onchange }),
    keys,
  );
}

function drawState() {
  const state = JSON.stringify([source.state, source.detail, currentKey()]);
  if (state === shownState) return;
  shownState = state;
  const [word, what, ...advice] = STATES[source.state];
  const isFile = source.state === "running" && !source.is_live;
  fill(
    part("source"),
    h(
      "p",
      null,
      h("b", null, visible(source.name ?? "")),
      h(`span.state.${isFile ? "file" : source.state}`, null, isFile ? "File" : word),
    ),
    source.per_key && keyBox(),
  );
  fill(
    part("banner"),
    what &&
      h(
        "p",
        null,
        icon("failures"),
        h(
          "span",
          null,
          h("b", null, what),
          " ",
          advice,
          source.state === "failed" && visible(source.detail),
        ),
      ),
  );
}

function askForToken() {
  const input = h("input", {
    id: "token",
    type: "password",
    required: true,
    "aria-label": "Token",
    placeholder: "Token",
    autocomplete: "off",
  });
  const problem = h("p.problem", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    setToken(input.value.trim());
    await refresh();
    problem.textContent = "That is not the token.";
  }
  fill(
    part("view"),
    h(
      "div.card",
      null,
      notice(
        "lock",
        "This page needs a token",
        paragraph("Whoever runs the server has it."),
        h("form.actions", { onsubmit }, input, h("button.button.primary", null, "Open")),
        problem,
      ),
    ),
  );
  input.focus();
}

async function refresh() {
  try {
    Object.assign(source, await status());
    if (!view || shownKey !== currentKey()) return navigate();
    await view.ticking;
    tick();
  } catch (error) {
    if (error.code === "unauthorized") {
      view = undefined;
      return part("token") ?? askForToken();
    }
    if (!(error instanceof Failed)) reportError(error);
    source.state = "no_server";
  }
  drawState();
}

/** The address that the server prints may hold the token. It must not stay in links. */
function takeToken() {
  if (!place().has("token")) return;
  setToken(place().get("token"));
  history.replaceState(null, "", "#/");
}

addEventListener("hashchange", () => {
  takeToken();
  if (view) navigate();
});
takeToken();
for (;;) {
  if (!document.hidden || !view) await refresh();
  await new Promise((resolve) => setTimeout(resolve, TICK_MS));
}
