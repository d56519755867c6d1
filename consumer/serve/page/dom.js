// Building elements. Strings only ever become text nodes, so users' text stays text.

const SVG = "http://www.w3.org/2000/svg";

const ICONS = {
  live: "M3 12h4l3-8 4 16 3-8h4",
  together: "M9 6a6 6 0 1 0 0 12A6 6 0 0 0 9 6zm6 0a6 6 0 1 0 0 12 6 6 0 0 0 0-12z",
  changed: "M3 17l6-6 4 4 8-8m-6 0h6v6",
  failures: "M12 4 2.5 20h19zm0 6v4m0 3v.01",
  with: "M3 10h18l-2 10H5zm4 0 4-6m6 6-4-6m-3 10v2m4-2v2",
  earns: "M3 3h9l9 9-9 9-9-9zm5 5v.01",
  link: "M10 14a4 4 0 0 0 6 0l4-4a4 4 0 0 0-6-6l-1 1m1 5a4 4 0 0 0-6 0l-4 4a4 4 0 0 0 6 6l1-1",
  download: "M12 4v11m-5-4 5 5 5-5M4 20h16",
  code: "m8 7-5 5 5 5m8-10 5 5-5 5",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zm5 12 5 5",
  narrow: "M4 5h16l-6 8v6l-4-2v-4z",
  close: "m6 6 12 12M18 6 6 18",
  wait: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zm0 4v5l3 2",
  info: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zm0 8v5m0-8v.01",
  lock: "M5 11h14v10H5zm3 0V7a4 4 0 0 1 8 0v4",
  pause: "M9 5v14m6-14v14",
  play: "M7 5v14l12-7z",
  back: "m14 6-6 6 6 6",
};

const present = (children) => children.flat(Infinity).filter((child) => child);

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

/** An element: `h("p.note", {id: "x"}, "text", child)`. False and empty children are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = build(document.createElement(tag), attributes, children);
  node.classList.add(...classes);
  return node;
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS(SVG, tag), attributes, children);
}

export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: ICONS[name] }));
}

export function button(iconName, label, onclick, attributes) {
  const all = { type: "button", onclick, ...attributes };
  return h("button.button", all, iconName && icon(iconName), label);
}

export function linkButton(iconName, label, href) {
  return h("a.button", { href }, iconName && icon(iconName), label);
}

/** Replace a node's children. The keyboard's focus moves to the new element with the same id. */
export function fill(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement.id;
  node.replaceChildren(...present(children));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** What stands in for a result: what has happened, and what to do about it. */
export function notice(iconName, title, ...advice) {
  return h("div.notice", null, icon(iconName), h("h3", null, title), advice);
}

export const heading = (title, about, ...actions) =>
  h(
    "header.heading",
    null,
    h("div", null, h("h1", null, title), paragraph(about)),
    h("div.actions", null, actions),
  );

export const paragraph = (...children) => h("p", null, children);
export const code = (text) => h("code", null, text);

let toastTimer;

export function toast(text) {
  const node = document.getElementById("toast");
  node.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.replaceChildren(), 2500);
}

export function dialog(title, ...children) {
  const close = button("close", null, () => node.close(), { "aria-label": "Close" });
  const head = h("header", null, h("h2", null, title), close);
  const node = h("dialog", { "aria-label": title, onclose: () => node.remove() }, head, children);
  document.body.append(node);
  node.showModal();
  return node;
}
