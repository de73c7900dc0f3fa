// What needs the reader, and whether to believe the rest.
"use strict";

const TRUST = new Map([
  ["recorded", ["Recorded", "Names are taken at their word. Mistakes, self-approval and careless edits to files or history are caught; a computed forgery is not. To sign your own acts, run make key KEY=FILE."]],
  ["signed", ["Signed", "A principal's acts need their SSH key, which is pinned outside the Studio. An agent that lies about its name or rewrites the log is caught, provided that it cannot use the key."]],
  ["signed, unchecked here", ["Signed, unchecked here", "This machine has no pin, so the keys vouch only for themselves. Compare their fingerprints with their owners', then run the tool keys trust."]],
]);

function tiles({ health, done }) {
  const tile = (tone, label, value, note, href = "#/health") => (
    h(`a.tile.${tone}`, { href }, h("small", label), h("strong", value), h("span", note)));
  const verified = (done.verified ?? 0) + (done["changed-since"] ?? 0);
  const claimed = done["claimed-unverified"] ?? 0;
  const others = [[done["changed-since"], "of them changed since"], [claimed, "only claimed"], [done["closed-by-person"], "closed by a person"], [done.imported, "imported"]];
  const rest = others.filter(([many]) => many).map(([many, how]) => `${number(many)} ${how}`);
  const isSigned = health.trust === "signed";
  const [logTone, log] = health.log_problems ? ["bad", count(health.log_problems, "problem")]
    : health.log_accepted ? ["warn", count(health.log_accepted, "acknowledged fault")] : ["good", "Intact"];
  return h("div.tiles",
    tile(claimed ? "bad" : verified ? "good" : "plain", "Finished work", `${number(verified)} verified`, rest.join(", ") || "none merely claimed", "#/board"),
    tile(health.errors ? "bad" : "good", "Validation", health.errors ? count(health.errors, "error") : "No errors",
      `${count(health.warnings, "warning")}, ${count(health.checks, "check")}`),
    tile(logTone, "Log", log, `${count(health.events, "event")}, hash-linked`),
    tile(isSigned ? "good" : "plain", "Trust level", TRUST.get(health.trust)[0], isSigned ? "approvals need a key" : "names taken at their word"));
}

function needCard(need) {
  const marked = ([label, text]) => {
    const tone = label === "Receipt" && (/^pass[^;]*$/.test(text) ? "pass" : text.startsWith("fail") ? "fail" : "warning");
    return tone ? badge(tone, text) : ["Check", "Ran", "Command"].includes(label) ? h("code", text) : text;
  };
  const ran = need.evidence.filter(([label]) => label === "Ran").map(([, text]) => text.replace(/ \(exit [^()]*\)$/, ""));
  const evidence = need.evidence.filter(([label, text]) => label !== "Also" && (label !== "Check" || !ran.includes(text)));
  const lines = evidence.map((line, at) => [evidence[at - 1]?.[0] === line[0] ? "" : line[0], marked(line)]);
  if (need.says) lines.push(["Says", rendered("div.excerpt", need.says)]);
  lines.push(...need.evidence.filter(([label]) => label === "Also"));
  return h("article.card.need",
    h("div", h("h3", need.uid ? entryLink(need.uid, need.title) : need.title), h("p.detail", capital(need.detail)), command(need.command)),
    lines.length && facts(lines));
}

function projectList(projects) {
  return h("ul.projects", projects.map((project) => h("li",
    h("a", { href: `#/board/${project.uid}` }, project.title), h("small", `${project.percent_done}% of ${number(project.total - project.cancelled)}`),
    progress(project.percent_done, `${project.percent_done}% done`))));
}

pages.needs = async (summary) => {
  const total = summary.needs_total, projects = summary.boards.filter((board) => board.total).slice(0, 6);
  return [
    heading("Needs you", total
      ? [`${count(total, "thing waits", "things wait")} for you. Run each command in the folder `, h("code", summary.folder), "."]
      : "Nothing waits for your word."),
    tiles(summary),
    h("div.split",
      h("div", total
        ? summary.needs.map((group) => section([group.heading, h("span.count", number(group.total))],
          group.items.map(needCard), more(group.items.length, group.total, `todo --limit ${total}`)))
        : summary.health.errors
        ? empty("Something is wrong", h("a", { href: "#/health" }, `See the ${count(summary.health.errors, "error")} under Health`))
        : empty("All clear", "Work to check, approvals, decisions and questions for you will be here.")),
      h("div.rail",
        projects.length && section("Projects", h("div.card", projectList(projects))),
        summary.recent.length && section("Lately", h("div.card", eventList(summary.recent.map((event) => ({ ...event, said: null }))))))),
  ];
};

function findingGroup({ summary, total, findings }) {
  const [{ severity, check }] = findings;
  const place = ({ path, line }) => {
    const uid = path.match(/^vault\/files\/([0-9a-f]{8})\.md$/)?.[1];
    const label = h("code", `${path}:${line}`);
    return uid ? entryLink(uid, label) : label;
  };
  return h("details.card", { open: severity === "error" && "" },
    h("summary", badge(severity), h("strong", summary), h("span.count", number(total))),
    h("ul.findings", findings.map((finding) => h("li", place(finding), h("p", capital(finding.message)), h("small", finding.fix)))),
    more(findings.length, total, `validate --check ${check}`));
}

pages.health = async (summary) => {
  const { health } = summary, [level, meaning] = TRUST.get(health.trust);
  return [
    heading("Health", ["As it stood at ", when(summary.generated), ". For a fresh look, run ", h("code", "make dashboard"), "."]),
    tiles(summary),
    section("Findings", health.groups.length ? health.groups.map(findingGroup) : empty("No errors and no warnings", `All ${health.checks} checks ran.`)),
    section("What this rests on", h("div.card", facts([
      [level, meaning],
      ["Unattended runs", health.unconfined
        ? `Not confined on this machine: ${health.unconfined}.`
        : "Confined by bubblewrap on this machine: they cannot write outside their grant or read your keys."],
      ["Log", health.log_problems ? "Its problems are among the findings above." : health.log_accepted
        ? "It was damaged or cut, and a principal has acknowledged that. The tool verify_log says where, who and why."
        : "Each line matches its digest, and its parents are there."],
      ["Log heads", health.heads.map((head) => h("code", head))],
    ]))),
  ];
};
