// One entry: its text, its fields, its place in the graph and its history.
"use strict";

const SHOWN_ABOVE = new Set(["uid", "type", "title", "status", "description"]);

function prose(html, entry, byUid) {
  const body = rendered("div.prose", html);
  const first = body.firstElementChild;
  if (first?.tagName === "H1" && first.textContent === entry.title) first.remove();
  for (const link of body.querySelectorAll('a[href^="#/entry/"]')) {
    const target = byUid.get(link.hash.slice("#/entry/".length));
    if (!target) link.removeAttribute("href");
    else if (link.textContent === target.uid) link.textContent = target.title;
  }
  return body.childElementCount && h("article.card", body);
}

function findingsOn({ findings, findings_total: total }) {
  const line = (finding) => h("li", h("p", badge(finding.severity), " ", capital(finding.message)), h("small", finding.fix));
  const isGrave = (finding) => finding.severity === "error" || finding.check.startsWith("approval.");
  return total && h("details.card", { open: findings.some(isGrave) && "" },
    h("summary", h("strong", `${count(total, "finding")} about this entry`)),
    h("ul.findings", findings.map(line)), more(findings.length, total, "make validate"));
}

pages.entry = async (summary, uid) => {
  const { byUid, digits } = await titles(), entry = byUid.get(uid);
  if (!entry) return empty("This entry is not in the dashboard", `It is recycled, unreadable, part of the kernel or newer than this page. Try make show ID=${uid}.`);
  const shelf = uid.slice(0, digits);
  const [page, html] = (await Promise.all([load(`pages-${shelf}`), load(`bodies-${shelf}`)])).map((all) => all[uid]);
  const linked = (text) => (byUid.has(text) ? entryLink(text, byUid.get(text).title) : text);
  const fields = page.fields.filter(([name, lines]) => lines.length && !SHOWN_ABOVE.has(name) && `${name} ${lines}` !== "state active");
  const relatives = (title, { uids, total }) => total && section([title, h("span.count", number(total))],
    entryRows(uids.map((other) => byUid.get(other))), more(uids.length, total));
  const graph = neighbourhood(entry, page, byUid);
  const file = `../../${page.path.split("/").map(encodeURIComponent).join("/")}`;
  return [
    page.trail.length && h("nav.trail", { "aria-label": "Path" }, page.trail.map((above) => [linked(above), " › "])),
    heading(entry.title, page.fields.find(([name]) => name === "description")?.[1]),
    h("p.marks", badge("plain", entry.type), statusBadge(entry.status), proofBadge(page.proof), h("code", uid),
      summary.boards.some((board) => board.uid === uid) && h("a", { href: `#/board/${uid}` }, "Open its board")),
    h("div.split",
      h("div",
        findingsOn(page),
        prose(html, entry, byUid),
        graph && section("Neighbourhood", h("div.card", graph)),
        relatives("Parents", page.parents), relatives("Children", page.children),
        relatives("Cited by", page.cited_by), relatives("Siblings", page.siblings)),
      h("div.rail",
        h("div.card.stacked", facts([
          ...(page.proof?.receipts.length ? [["Proof", page.proof.receipts.map((receipt) => h("p", linked(receipt)))]] : []),
          ...fields.map(([name, lines]) => [capital(name.replaceAll("_", " ")), lines.map((line) => h("p", linked(line)))]),
          ["File", h("a", { href: file }, page.path)],
        ])),
        page.history.length && section("History", h("div.card", eventList([...page.history].reverse()),
          more(page.history.length, page.history_total, `make log ID=${uid}`))))),
  ];
};
