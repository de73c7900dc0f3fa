// The frame around the pages: addresses, drawing, the menu, the keyboard and the theme.
// A page gives its content, or {content, isWide, address, keys, onShown, start, focus}.
"use strict";

const MENU = [["review", "Review"], ["needs", "Needs you"], isLive && ["inbox", "Inbox"], ["board", "Boards"],
  isLive && ["running", "Running"], ["runs", "Pipelines"], ["crew", "Crew"],
  ["activity", "Activity"], ["search", "Entries"], ["health", "Health"], isLive && ["people", "People"]].filter(Boolean);
const UNDER = { entry: "search", edit: "search", new: "board", memory: "crew", thread: "activity", setup: "people" };
const ONLY_LIVE = ["inbox", "running", "people", "new", "edit", "setup", "plan"];
const main = document.querySelector("main"), searchField = document.querySelector("#find input");
let shownPage = {}, drawings = 0, arrival = null, redrawing = null, isRedrawDue = false;

function drawFrame(frame, current) {
  const queue = later("queue"), counts = lastKnown.get("counts"), errors = (isLive ? lastKnown.get("health") : later("health"))?.errors;
  const marks = { review: queue?.total, needs: counts?.needs, inbox: counts?.notes, running: counts?.running, health: errors };
  update(document.querySelector("aside nav"), MENU.map(([name, title]) => (
    h("a", { key: name, href: `#/${name}`, "aria-current": name === current && "page" }, title, marks[name] && h(`span.count.of-${name}`, number(marks[name]))))));
  const isOld = Date.now() - new Date(frame.generated) > 24 * 3600 * 1000;
  update(document.querySelector("#standing"), [frame.me ? h("span.who", avatar(frame.me.name), frame.me.name) : h(isOld ? "span.badge.warn" : "span", "Generated ", when(frame.generated))]);
  update(document.querySelector("#shortcuts"), isLive ? [button("", ["Note", h("kbd", "c")], capture), linkButton("#/new", ["Task", h("kbd", "n")]), frame.me?.principal && linkButton("#/plan", "Plan an idea")].filter(Boolean) : []);
  document.querySelector("#name").textContent = frame.name;
}

const afterPaint = (job) => requestAnimationFrame(() => setTimeout(job));

async function pageAt(address) {
  const [asked, ...rest] = address.slice(2).split("/").map(decodeURIComponent);
  const isKnown = Object.hasOwn(pages, asked) && (isLive || !ONLY_LIVE.includes(asked));
  const name = isKnown ? asked : isLive ? "review" : "needs", framing = load("frame");
  if (name === "review") load("queue"); // it is slow, so it does not wait for the frame
  const frame = await framing;
  const page = await pages[name](frame, ...(isKnown ? rest : []));
  return { frame, name, rest, ...(Array.isArray(page) ? { content: page } : page) };
}

async function draw() {
  const drawing = ++drawings, address = location.hash;
  let page;
  try {
    page = await pageAt(address);
  } catch (error) {
    if (!arrival && error.status === 0) return; // what is shown stays while the connection is lost
    page = { name: "error", content: [heading(error.status === 401 ? "You need a link" : "This page cannot be shown"), h("div.alert.plain", explained(error))] };
  }
  if (drawing !== drawings || address !== location.hash) return; // a later one has overtaken it
  if (page.frame) drawFrame(page.frame, UNDER[page.name] ?? page.name);
  if (page.address) history.replaceState(history.state, "", page.address);
  if (arrival && document.activeElement !== searchField) searchField.value = page.name === "search" ? page.rest[0] ?? "" : "";
  const focused = document.activeElement, rowsBefore = main.querySelectorAll(".rows a").length;
  update(main, [h(page.isWide ? "div.page.wide" : "div.page", { key: page.name }, page.content)]);
  document.title = [main.querySelector("h1")?.textContent, page.frame?.name].filter(Boolean).join(" · ");
  shownPage = page;
  page.onShown?.();
  if (arrival) arrive(page, focused, rowsBefore);
  if (page.frame) afterPaint(() => later("counts")); // working them out would slow the drawing
}

// The keyboard stays where it was at work: in the search field, the list of boards or the results.
function arrive(page, focused, rowsBefore) {
  const { place, isFirst } = arrival, start = page.start?.();
  arrival = null;
  if (place) returnTo(place);
  else if (start) start.scrollIntoView();
  else if (focused.id === "more") main.querySelectorAll(".rows a")[rowsBefore]?.focus();
  else if (page.focus) main.querySelector(page.focus)?.focus();
  else if (focused !== searchField && !("stays" in focused.dataset) && !isFirst) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
}

async function navigate(isFirst = false) {
  if (!isFirst) leavePlace();
  shownPage = {}; // so that no key acts on the page that is going
  if (isLive) await tradeCode();
  arrival = { place: enterPlace(), isFirst };
  if (isLive) pieces.delete("frame");
  else if (!isFirst) await forgetIfRebuilt().catch(() => {}); // `draw` reports it
  await draw();
}

// However many ask while one drawing is under way, one more follows it.
function redraw() {
  isRedrawDue = true;
  redrawing ??= (async () => {
    while (isRedrawDue) {
      isRedrawDue = false;
      await draw();
    }
    redrawing = null;
  })();
  return redrawing;
}

function refresh() {
  pieces.clear();
  return redraw();
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  document.querySelector("#theme").textContent = theme === "dark" ? "Light mode" : "Dark mode";
}

function focusSearch() {
  searchField.select();
  searchField.focus();
}

searchField.oninput = () => {
  const address = `#/search/${encodeURIComponent(searchField.value)}`;
  if (location.hash.startsWith("#/search")) location.replace(address);
  else location.hash = address;
};
searchField.form.onsubmit = (event) => {
  event.preventDefault();
  main.querySelector(".rows a")?.focus();
};
document.querySelector("#skip").onclick = () => main.focus();
document.querySelector("#theme").onclick = () => {
  setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  localStorage.setItem("tropo-theme", document.documentElement.dataset.theme);
};
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select") || document.querySelector("dialog[open]");
  const keys = { "/": focusSearch, ...(isLive && { c: capture, n: () => (location.hash = "#/new") }), ...shownPage.keys };
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
});
addEventListener("hashchange", () => navigate());
matchMedia("(max-width: 1000px)").onchange = redraw;

setTheme(localStorage.getItem("tropo-theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
navigate(true).then(() => {
  if (!isLive) return;
  listen(refresh);
  setTimeout(() => later("health"), 2_000); // once, for the menu: it reads every file
});
