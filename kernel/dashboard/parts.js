// What every page is built from. Text becomes text nodes, so nobody's words can be markup.
"use strict";

const pages = {};
const pieces = new Map();
const arrived = new Map();

function receive(name, value) {
  arrived.set(name, value);
}

function load(name) {
  if (!pieces.has(name)) {
    pieces.set(name, new Promise((resolve, reject) => {
      const onerror = () => reject(new Error(`data/${name}.js is missing.`));
      const onload = () => resolve(arrived.get(name));
      document.head.append(h("script", { src: `data/${name}.js`, onload, onerror }));
    }));
  }
  return pieces.get(name);
}

function filled(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const isAttributes = parts[0]?.constructor === Object;
  for (const [name, value] of Object.entries(isAttributes ? parts.shift() : {})) {
    if (typeof value === "function") element[name] = value;
    else if (value !== null && value !== false) element.setAttribute(name, value);
  }
  element.append(...parts.flat(Infinity).filter(Boolean));
  return element;
}

// h("a.card.wide", {href}, children…); a child that is empty, false or 0 is left out.
function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag), classes, parts);
}

// Only for what safe_html.py made, in which raw HTML stays text.
function rendered(selector, html) {
  return Object.assign(h(selector), { innerHTML: html });
}

function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

const number = (value) => value.toLocaleString("en");
const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1).trimEnd()}…` : text);
const entryAddress = (uid) => `#/entry/${encodeURIComponent(uid)}`;
const entryLink = (uid, title) => h("a", { href: entryAddress(uid) }, title);
const empty = (title, advice) => h("div.empty", h("strong", title), advice && h("p", advice));
const heading = (title, lead) => h("header.top", h("h1", title), lead && h("p", lead));
const section = (title, ...body) => h("section", h("h2", title), body);

function more(shown, total, where) {
  return total > shown && h("p.more", `${number(total - shown)} more`, where && [": ", h("code", where)]);
}

function when(stamp) {
  const time = new Date(stamp);
  if (Number.isNaN(time.getTime())) return stamp;
  const year = time.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const style = { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  return h("time", { datetime: stamp }, time.toLocaleString("en-GB", style));
}

const TONES = new Map(Object.entries({
  good: ["verified", "passed", "approved", "shipped", "locked", "pass"],
  bad: ["claimed-unverified", "failed", "blocked", "error", "rejected", "critical", "fail"],
  warn: ["changed-since", "imported", "warning", "paused", "skipped", "high"],
  live: ["active", "ready", "review", "booting", "retiring", "built", "proposed"],
}).flatMap(([tone, states]) => states.map((state) => [state, tone])));
const toneOf = (state) => TONES.get(state) ?? "plain";
const badge = (state, label = state) => state && h(`span.badge.${toneOf(state)}`, label);

// Anyone can type a status, so green is kept for what the log proves.
const statusBadge = (status) => status && badge(toneOf(status) === "good" ? "plain" : status, status);

const PROOFS = {
  verified: "✓ Verified",
  "changed-since": "Verified, changed since",
  "closed-by-person": "Closed by a person",
  imported: "Imported, unverified",
  "claimed-unverified": "! Claimed, unverified",
  "on-word": "Accepted on someone's word",
  overruled: "Accepted despite flags",
  disputed: "! Closed, disputed",
  passed: "✓ Passed",
  failed: "✕ Failed",
};

function proofBadge(proof) {
  if (!proof?.state) return null;
  if (proof.label?.startsWith("accepted")) return badge(proof.state, `A${proof.label.slice(1)}`);
  const label = PROOFS[proof.state];
  return badge(proof.state, proof.by ? `${label.replace(" by a person", "")} by ${proof.by}` : label);
}

function avatar(name) {
  const hue = [...name].reduce((sum, letter) => (sum * 37 + letter.codePointAt(0)) % 360, 11);
  return h("span.avatar", { "aria-hidden": "true", style: `--hue: ${hue}` }, capital([...name][0] ?? "?"));
}

function progress(percent, label) {
  return h("div.bar", { role: "img", "aria-label": label }, h("i", { style: `width: ${Number(percent)}%` }));
}

function command(text) {
  const code = h("code", text);
  const copy = async ({ currentTarget: button }) => {
    getSelection().selectAllChildren(code);
    button.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Selected");
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  return h("div.command", code, h("button", { type: "button", onclick: copy, "aria-live": "polite" }, "Copy"));
}

function tabs(label, items) {
  const tab = ([title, href, isCurrent]) => h("a", { href, "aria-current": isCurrent && "page" }, title);
  return h("nav.tabs", { "aria-label": label }, items.map(tab));
}

function facts(pairs) {
  return h("dl.facts", pairs.map(([label, value]) => [h("dt", label), h("dd", value)]));
}

function eventList(events, withEntry = true) {
  return h("ol.events", events.map((event) => h("li",
    avatar(event.by),
    h("div",
      h("p", h("strong", event.by), ` ${event.deed}`, event.to && ` to ${event.to}`,
        withEntry && event.about && [" · ", entryLink(...event.about)],
        " ", event.asks && badge("warning", "reply required")),
      event.said && h("p.said", event.said),
      h("small", when(event.time))))));
}

let catalog;

// Every entry's type, title and status, by uid and in the order that the word index counts in.
async function titles() {
  const { rows, digits } = await load("titles");
  if (!catalog) {
    const list = rows.map(([uid, type, title, status, proof, hasErrors]) => ({ uid, type, title, status, proof, hasErrors }));
    catalog = { list, digits, byUid: new Map(list.map((entry) => [entry.uid, entry])) };
  }
  return catalog;
}

function entryRows(entries) {
  return h("ul.rows", entries.map((entry) => h("li", h("a", { href: entryAddress(entry.uid) },
    h("span.kind", entry.type), h("span.title", entry.title),
    entry.hasErrors && badge("error", "has errors"), proofBadge({ state: entry.proof }) || statusBadge(entry.status)))));
}
