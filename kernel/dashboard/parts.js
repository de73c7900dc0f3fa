// What every page is built from.
"use strict";

const pages = {};

// Only for what safe_html.py made, in which raw HTML stays text. Nothing in a template loads.
function rendered(selector, html) {
  const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
  for (const link of content.querySelectorAll('a[href^="#/file/"]')) link.removeAttribute("href");
  for (const picture of content.querySelectorAll('img[src^="#/file/"]')) {
    const address = later(`picture/${decodeURIComponent(picture.getAttribute("src").slice("#/file/".length))}`);
    if (address) picture.setAttribute("src", address);
    else picture.replaceWith(picture.alt);
  }
  return h(selector, content);
}

const number = new Intl.NumberFormat("en").format; // slow to make, so made while the first data is on its way
const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1).trimEnd()}…` : text);
const entryAddress = (uid) => `#/entry/${encodeURIComponent(uid)}`;
const entryLink = (uid, title) => h("a", { href: entryAddress(uid) }, title);
const linkButton = (href, label) => h("a.button", { href }, label);
const empty = (title, advice, ...steps) => h("div.empty", h("strong", title), advice && h("p", advice), h("div.buttons", steps));
const heading = (title, lead, ...acts) => h("header.top", h("div", h("h1", title), lead && h("p", lead)), h("div.buttons", acts));
const section = (title, ...body) => h("section", { key: `section ${[title].flat()[0]}` }, h("h2", title), body);
const counted = (title, total) => [title, h("span.count", number(total))];
const ticked = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));
const firstTask = () => (isLive ? linkButton("#/new", "Write a task") : command('make task TEXT="…"'));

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
  bad: ["claimed-unverified", "disputed", "failed", "blocked", "error", "rejected", "critical", "fail"],
  warn: ["changed-since", "overruled", "lapsed", "imported", "warning", "paused", "skipped", "high"],
  live: ["active", "ready", "review", "booting", "retiring", "built", "proposed", "met"],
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
  const copy = async ({ currentTarget: button }) => {
    getSelection().selectAllChildren(button.previousSibling);
    button.textContent = (await navigator.clipboard?.writeText(text).then(() => "Copied", () => null)) ?? "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  return h("div.command", h("code", text), h("button", { type: "button", onclick: copy, "aria-live": "polite" }, "Copy"));
}

function tabs(label, items) {
  const tab = ([title, href, isCurrent]) => h("a", { href, "aria-current": isCurrent && "page" }, title);
  return h("nav.tabs", { "aria-label": label }, items.map(tab));
}

function facts(pairs) {
  return h("dl.facts", pairs.map(([label, value]) => [h("dt", label), h("dd", value)]));
}

function eventList(events, underEach = () => null) {
  return h("ol.events", events.map((event) => h(event.answers ? "li.answer" : "li", { key: event.id },
    avatar(event.by),
    h("div",
      h("p", h("strong", event.by), ` ${event.deed}`, event.about && [" ", entryLink(...event.about)], event.after && ` ${event.after}`,
        " ", event.owed && badge("warning", `${event.owed_by} owes a reply`)),
      event.said && h("p.said", event.said),
      h("small", when(event.time)),
      underEach(event)))));
}

function entryRows(entries) {
  return h("ul.rows", entries.map((entry) => h("li", { key: entry.uid }, h("a", { href: entryAddress(entry.uid) },
    h("span.kind", entry.type), h("span.title", entry.title, entry.snippet && h("small", entry.snippet)),
    entry.hasErrors && badge("error", "has errors"), proofBadge({ state: entry.proof }) || statusBadge(entry.status)))));
}

function checkResult(ran) {
  return h("details.ran", { key: `${ran.command} ${ran.passed}`, open: !ran.passed },
    h("summary", badge(ran.passed ? "pass" : "fail", ran.passed ? "✓ Passed" : "✕ Failed"), h("code", ran.command), h("small", ran.ending)),
    h("pre", ran.output.trim() || "It printed nothing."));
}

function sentBack({ by, time, reason, comments = [] }) {
  return h("div.returned", h("small", `${by} sent it back, `, when(time)), h("p.said", reason,
    comments.map(({ path, line, text }) => ["\n", h("code", `${path}:${line}`), ` ${text}`])));
}
