// All by which one waiting entry is judged.
"use strict";

const POINTS_ELSEWHERE = new Set(["By", "Flag", "Must", "Check", "Ran", "Says", "Also"]);

function flagView({ id, path, line, message, holds }, paths) {
  const place = path && (line ? `${path}:${line}` : path);
  return h(`div.alert.${holds ? "bad" : "plain"}`,
    h("strong", id), " ", place && (paths.has(path) ? button(".place", place, () => showLine(path, line)) : h("code", place)), h("p", ticked(message)));
}

function deliverableView({ name, title, content }) {
  if (content === null) return h("p", badge("error", "missing"), " ", h("code", name));
  return h("details.ran", { key: name, open: content.length < 4_000 }, h("summary", h("code", title)), h("pre", content));
}

function evidenceView(item, mayRemark) {
  const { evidence, diff } = item, paths = new Set(diff.files.map((file) => file.path));
  const points = (label) => evidence.evidence.filter(([each]) => each === label).map(([, text]) => text);
  const unrun = points("Check").filter((check) => !evidence.results.some((ran) => ran.command === check));
  const others = evidence.evidence.filter(([label, text]) => !POINTS_ELSEWHERE.has(label) && text !== "none yet");
  const leftOut = Object.entries(evidence.left_out);
  const sum = (name) => diff.files.reduce((total, file) => total + file[name], 0);
  return [
    h("div.alerts", evidence.flags.map((flag) => flagView(flag, paths))),
    evidence.plan ? planView(item, mayRemark) : item.decision_html && h("div.card", rendered("div.prose", item.decision_html)),
    h("div.grounds",
      points("Must").length && section("It must", h("ul.criteria", points("Must").map((text) => h("li", text)))),
      (evidence.results.length || unrun.length) && section("Checks", evidence.results.map(checkResult),
        unrun.map((check) => h("p.unrun", badge("plain", "not run yet"), h("code", check))))),
    evidence.note && section("Handed in with", h("p.said", evidence.note)),
    evidence.rejections.length && section("Earlier", evidence.rejections.map(sentBack)),
    (others.length || evidence.notes.length) && h("div.remarks",
      others.length && facts(others.map(([label, text], at) => [others[at - 1]?.[0] === label ? "" : label, label === "Command" ? h("code", text) : text])),
      evidence.notes.map((note) => h("p", ticked(note)))),
    item.html && h("details.brief", { key: "brief", open: item.html.length < 600 }, h("summary", "What the task says"), rendered("div.prose", item.html)),
    evidence.deliverables.length && section("Delivered", evidence.deliverables.map(deliverableView)),
    diff.files.length && h("section", { key: "changes" },
      h("h2.beside", `${count(diff.files.length, "file")} changed`, tally({ added: sum("added"), removed: sum("removed") }),
        mayRemark && h("small", "Press a line's number to remark on it."), button(".layout", [isSplit() ? "Unified" : "Split", h("kbd", "u")], toggleSplit)),
      strayRemarks(diff, item.uid),
      diffView(diff, { uid: item.uid, flags: evidence.flags, mayRemark })),
    leftOut.length && h("details.brief", { key: "left out" }, h("summary", `${count(leftOut.length, "path")} left out of the snapshot`),
      facts(leftOut.slice(0, 200).map(([path, why]) => [why, h("code", path)]))),
  ];
}
