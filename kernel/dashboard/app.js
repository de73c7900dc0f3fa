// The frame around the pages: addresses, the menu, the keyboard and the theme.
"use strict";

const MENU = [["needs", "Needs you"], ["board", "Boards"], ["runs", "Pipelines"], ["crew", "Crew"],
  ["activity", "Activity"], ["search", "Entries"], ["health", "Health"]];
const main = document.querySelector("main"), field = document.querySelector("#find input");
let visits = 0;

function drawMenu(summary, current) {
  const marks = { needs: summary.needs_total, health: summary.health.errors };
  document.querySelector("aside nav").replaceChildren(...MENU.map(([name, title]) => (
    h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, title,
      marks[name] && h(`span.count.${name}`, number(marks[name]))))));
}

async function show() {
  const visit = ++visits, focused = document.activeElement, rowsBefore = main.querySelectorAll(".rows a").length;
  let content;
  try {
    const summary = await load("summary");
    const [asked, ...rest] = location.hash.slice(2).split("/").map(decodeURIComponent);
    const name = Object.hasOwn(pages, asked) ? asked : "needs";
    drawMenu(summary, name === "entry" ? "search" : name);
    if (document.activeElement !== field) field.value = name === "search" ? rest[0] ?? "" : "";
    content = await pages[name](summary, ...rest);
  } catch (error) {
    content = empty("This page cannot be shown", `${error.message} Run make dashboard, and reload.`);
  }
  if (visit !== visits) return; // a later address has overtaken this one
  main.replaceChildren(h("div.page", content));
  document.title = [main.querySelector("h1"), document.querySelector("#name")].filter(Boolean).map((part) => part.textContent).join(" · ");
  // The keyboard stays where it was at work: in the search field, the list of boards or the results.
  const onward = focused.id === "more" ? main.querySelectorAll(".rows a")[rowsBefore] : focused.id === "boards" && main.querySelector("#boards");
  if (onward) onward.focus();
  else if (focused !== field && visit > 1) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  document.querySelector("#theme").textContent = theme === "dark" ? "Light mode" : "Dark mode";
}

field.oninput = () => {
  const address = `#/search/${encodeURIComponent(field.value)}`;
  if (location.hash.startsWith("#/search")) location.replace(address);
  else location.hash = address;
};
field.form.onsubmit = (event) => {
  event.preventDefault();
  main.querySelector(".rows a")?.focus();
};
document.querySelector("#skip").onclick = () => main.focus();
document.querySelector("#theme").onclick = () => {
  setTheme(document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  localStorage.setItem("tropo-theme", document.documentElement.dataset.theme);
};
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== field && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    field.select();
    field.focus();
  }
});
addEventListener("hashchange", show);

load("summary").then((summary) => {
  document.querySelector("#name").textContent = summary.name;
  const isOld = Date.now() - new Date(summary.generated) > 24 * 3600 * 1000;
  document.querySelector("#generated").append(h(isOld ? "span.badge.warn" : "span", "Generated ", when(summary.generated)));
}, () => {}); // `show` reports it
show();
setTheme(localStorage.getItem("tropo-theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
