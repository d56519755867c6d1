// The view of one question and its answer.

import { ask, currentKey, href, queryHref, send, source } from "./api.js";
import { vocabulary } from "./completion.js";
import { targetOf } from "./conditions.js";
import { button, code, dialog, fill, h, heading, notice, paragraph } from "./dom.js";
import { form } from "./form.js";
import { visible } from "./format.js";
import { likelyFailure, QUESTIONS, questionOf } from "./questions.js";
import { browser } from "./result.js";
import { csvAction, linkAction, queryAction } from "./share.js";

const NO_ANSWER = new Set(["no_worker", "no_broker", "no_server"]);
const ADVICE = {
  bad_request: ["This question can't be asked as it stands", "Change it above, and ask again."],
  limit_exceeded: [
    "That is too much to answer",
    "Raise the least share, or ask for fewer items, under “More options”.",
  ],
  unknown_key: ["No window has this key", "Choose another key."],
  overloaded: ["The worker has too many questions waiting", "Ask again in a moment."],
  timeout: ["The worker took too long", "Ask again in a moment."],
};

// Another site can send the browser to any link, but it is the user who asks.
let awaitsConsent = "fromAnotherSite" in document.body.dataset;
for (const type of ["pointerdown", "keydown"])
  addEventListener(type, () => (awaitsConsent = false));

/** What the user must do before this query can be asked, if anything. */
function missing(query) {
  if (awaitsConsent) {
    return notice(
      "link",
      "Someone shared this question",
      paragraph("Press Ask to see its answer as of now."),
    );
  }
  if (source.per_key && !currentKey()) {
    return notice(
      "search",
      "Choose a key",
      paragraph("Each key has a window of its own. Type one in the box “Key”."),
    );
  }
  if (questionOf(query) === "failures" && !targetOf(query)) {
    return notice(
      "failures",
      "Say what a failure is",
      paragraph(
        "Any condition will do, such as ",
        code("status >= 500"),
        ", ",
        code("level = 'error'"),
        " or ",
        code("has('refund')"),
        ".",
      ),
    );
  }
  if (query.kind === "complete" && !query.basket) {
    return notice(
      "with",
      "Put something in the basket",
      paragraph("Type a few letters of an item above, and pick it."),
    );
  }
  if (query.recent_panes && source.panes < 2) {
    const how = source.is_live
      ? ["Set ", code("window.panes"), " to 2 or more."]
      : [
          "Start ",
          code("panemine serve"),
          " with ",
          code("--panes 4 --pane-baskets 1000"),
          ", or the like.",
        ];
    return notice(
      "changed",
      "There is no earlier time to compare with",
      paragraph("The window is one pane. ", how),
    );
  }
}

function failure(error) {
  if (NO_ANSWER.has(error.code)) {
    return notice(
      "wait",
      "No answer yet",
      paragraph("The question will be asked again as soon as the worker is back."),
    );
  }
  const [title, advice] = ADVICE[error.code] ?? ["The query failed", "The worker's log says more."];
  return notice("failures", title, h("p.problem", null, visible(error.message)), paragraph(advice));
}

function watchAction(query) {
  return button("live", "Keep watching", () => {
    const name = h("input", {
      id: "schedule-name",
      required: true,
      maxlength: 256,
      value: freeName(query),
    });
    const seconds = h("input", {
      id: "schedule-seconds",
      type: "number",
      required: true,
      min: 1,
      value: 10,
    });
    const problem = h("p.problem", { role: "alert" });
    async function onsubmit(event) {
      event.preventDefault();
      try {
        const schedule = { id: name.value, every_seconds: Number(seconds.value), query };
        await send({ schedule });
        source.schedules.push({ ...schedule, keys: [], is_removable: true }); // until the next status
        box.close();
        location.hash = href({ schedule: name.value });
      } catch (error) {
        problem.textContent = visible(error.message);
      }
    }
    const box = dialog(
      "Keep watching",
      h(
        "form",
        { onsubmit },
        paragraph(
          "The worker will answer this question again and again, for everyone, until it is removed.",
        ),
        h(
          "div.fields",
          null,
          h("div.field.wide", null, h("label", { for: name.id }, "Name"), name),
          h("div.field", null, h("label", { for: seconds.id }, "Seconds between answers"), seconds),
        ),
        problem,
        h("div.actions", null, h("button.button.primary", null, "Add the schedule")),
      ),
    );
    name.select();
  });
}

function freeName(query) {
  const taken = new Set(source.schedules.map((schedule) => schedule.id));
  const stem = questionOf(query);
  for (let number = 1; ; number++) {
    const name = number > 1 ? `${stem}-${number}` : stem;
    if (!taken.has(name)) return name;
  }
}

export function askView(query, signal) {
  const question = questionOf(query);
  const answer = h("div", { "aria-live": "polite" });
  let shown;
  let isOwed = false;
  let asks = 0;

  async function run() {
    const number = ++asks;
    const say = (...children) => number === asks && fill(answer, children);
    [isOwed, shown] = [false, undefined];
    if (question === "failures" && !targetOf(query) && !awaitsConsent) await guessFailure();
    if (missing(query)) return say(h("div.card", null, missing(query)));
    say(
      h(
        "div.card.loading",
        { "aria-label": "Asking" },
        [1, 2, 3, 4, 5].map(() => h("i")),
      ),
    );
    try {
      const result = await ask(query, signal);
      const list = browser();
      list.show(result);
      shown = result;
      say(list.element);
    } catch (error) {
      isOwed = NO_ANSWER.has(error.code);
      say(h("div.card", null, failure(error)));
    }
  }

  async function guessFailure() {
    const target_where = likelyFailure((await vocabulary()).map(({ item }) => item));
    if (target_where && !signal.aborted) location.replace(queryHref({ ...query, target_where }));
  }

  async function tick() {
    if (isOwed && source.state === "running") run();
  }

  function submit(draft) {
    if (queryHref(draft) === queryHref(query)) run();
    else location.hash = queryHref(draft);
  }

  const { title, about } = QUESTIONS[question];
  const actions = [
    linkAction(),
    csvAction(query.kind, () => shown),
    queryAction(query),
    source.is_live && watchAction(query),
  ];
  const element = [heading(title, about, actions), form(query, submit), answer];
  run();
  return { title, section: question, element, tick };
}
