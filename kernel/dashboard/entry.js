// One entry: its text, its fields, its place in the graph and its history.
"use strict";

const SHOWN_ABOVE = new Set(["uid", "type", "title", "status", "description", "acceptance_criteria", "checks"]);

// As GitHub and most notes apps name a heading in a link.
const slug = (text) => text.trim().toLowerCase().replace(/[^\p{L}\p{N}\s_-]/gu, "").replace(/\s/g, "-");

function prose(html, entry, byUid) {
  const body = rendered("div.prose", html);
  const first = body.firstElementChild;
  if (first?.tagName === "H1" && first.textContent === entry.title) first.remove();
  for (const link of body.querySelectorAll('a[href^="#/entry/"]')) {
    const [uid, part] = link.getAttribute("href").split("/").slice(2), target = byUid.get(uid);
    if (!uid) link.setAttribute("href", `${entryAddress(entry.uid)}/${part}`);
    else if (!target) link.removeAttribute("href");
    else if (link.textContent === uid) link.textContent = target.title;
  }
  return body.childElementCount && h("article.card", { key: "text" }, body);
}

function findingsOn({ path, findings, findings_total: total }) {
  // The app looks at one file for this page. What takes the whole vault to see comes from Health.
  const fromHealth = isLive ? (lastKnown.get("health")?.groups ?? []).flatMap((group) => group.findings) : [];
  const further = fromHealth.filter((finding) => finding.path === path && !finding.is_of_one_file), all = [...findings, ...further];
  const line = (finding) => h("li", h("p", badge(finding.severity), " ", ticked(capital(finding.message))), h("small", ticked(finding.fix)));
  const isGrave = (finding) => finding.severity === "error" || finding.check.startsWith("approval.");
  return all.length && h("details.card", { key: "findings", open: all.some(isGrave) },
    h("summary", h("strong", `${count(total + further.length, "finding")} about this entry`)),
    h("ul.findings", all.map(line)), more(findings.length, total, "make validate"));
}

function terms(page) {
  const [criteria, checks] = ["acceptance_criteria", "checks"].map((wanted) => page.fields.find(([name]) => name === wanted)?.[1] ?? []);
  return (criteria.length || checks.length) && h("div.card.grounds", { key: "terms" },
    criteria.length && section("It must", h("ul.criteria", criteria.map((text) => h("li", text)))),
    checks.length && section("Checked by", checks.map((check) => h("pre", check))));
}

function addNote(entry) {
  dialog(`Add to “${entry.title}”`, `append ${entry.uid}`, {
    action: "Add",
    draw: (values) => labelled("A paragraph for the end of its text", textField("text", values, { required: true, rows: 5 })),
    submit: ({ text: [append] }) => tool("edit", { uid: entry.uid, append }),
  });
}

pages.entry = async (frame, uid, part) => {
  const found = await loadEntry(uid);
  if (!found) return [heading("This entry is not here"), empty("It is recycled or unreadable, or was never made", !isLive && `It may also be newer than this page. Try make show ID=${uid}.`)];
  const { page, html, byUid } = found, entry = byUid.get(uid);
  const linked = (text) => {
    if (byUid.has(text)) return entryLink(text, byUid.get(text).title);
    return Object.hasOwn(page.titles, text) ? `${page.titles[text]} (${text})` : text;
  };
  const fields = page.fields.filter(([name, lines]) => lines.length && !SHOWN_ABOVE.has(name) && `${name} ${lines}` !== "state active");
  const relatives = (title, { uids, total }) => total && section(counted(title, total), entryRows(uids.map((other) => byUid.get(other))), more(uids.length, total));
  const graph = neighbourhood(entry, page, byUid), queue = later("queue");
  const hasBoard = isLive ? ["project", "board"].includes(entry.type) : (await load("boards")).some((board) => board.uid === uid);
  const file = isLive ? page.path : h("a", { href: `../../${page.path.split("/").map(encodeURIComponent).join("/")}` }, page.path);
  const waiting = queue?.items.find((each) => each.work === uid);
  const content = [
    page.trail.length && h("nav.trail", { "aria-label": "Path" }, page.trail_is_cut && "… › ", page.trail.map((above) => [linked(above), " › "])),
    heading(entry.title, page.fields.find(([name]) => name === "description")?.[1],
      waiting && linkButton(reviewAddress(waiting.uid), "Review it"), hasBoard && linkButton(`#/board/${uid}`, "Open its board"),
      found.is_editable && [linkButton(`#/edit/${uid}`, "Edit"), button("", "Add to it", () => addNote(entry))]),
    h("p.marks", badge("plain", entry.type), statusBadge(entry.status), proofBadge(page.proof), h("code", uid)),
    h("div.split",
      h("div",
        findingsOn(page), terms(page), prose(html, entry, byUid),
        graph && section("Neighbourhood", h("div.card", graph)),
        relatives("Parents", page.parents), relatives("Children", page.children),
        relatives("Cited by", page.cited_by), relatives("Siblings", page.siblings)),
      h("div.rail",
        h("div.card.stacked", facts([
          ...(page.proof?.receipts.length ? [["Proof", page.proof.receipts.map((receipt) => h("p", linked(receipt)))]] : []),
          ...fields.map(([name, lines]) => [capital(name.replaceAll("_", " ")), lines.map((line) => h("p", linked(line)))]),
          ["File", file],
        ])),
        page.history.length && section("History", h("div.card", eventList([...page.history].reverse()),
          more(page.history.length, page.history_total, `make log ID=${uid}`))))),
  ];
  const start = () => part && [...document.querySelectorAll(".prose :is(h1, h2, h3, h4, h5, h6)")].find((each) => slug(each.textContent) === slug(part));
  return { content, start };
};
