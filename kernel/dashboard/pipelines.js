// Pipeline runs, and the releases that wait for them.
"use strict";

const lackList = (lacks) => h("ul.findings", lacks.map(({ message, fix }) => h("li", h("p", ticked(message)), h("small", ticked(fix)))));

function stepDetails(step) {
  const signed = step.signs && ["ready", "rejected", "lapsed"].includes(step.standing) && [
    ...step.signs.entries.map((entry) => entryLink(...entry)), ...step.signs.deliverables.map((path) => h("code", path))];
  if (!(step.note || step.reason || step.lacks.length || signed?.length)) return null;
  return h("div.step", { key: step.id }, h("strong", step.id), " ", badge(step.standing, step.label),
    (step.reason || step.note) && h("p.said", step.reason || step.note),
    signed?.length && h("p", "It signs ", signed.map((part, at) => [at && ", ", part])),
    lackList(step.lacks));
}

function runView(run) {
  const coupled = run.coupled.map((other, at) => [at && " and ", h("a", { href: `#/runs/${other.run}` }, other.pipeline), ` (${other.status})`]);
  return h("article.card", { key: run.run }, h("h3", entryLink(run.run, run.title), " ", badge(run.status)),
    h("p.detail", `${run.pipeline}, version ${run.version}`, coupled.length && [". Closes only after ", coupled]),
    pipelineDiagram(run), run.steps.map(stepDetails));
}

function releaseView(release) {
  return h("article.card", { key: release.uid }, h("h3", entryLink(release.uid, release.title), " ", badge("plain", release.version)),
    h("p.detail", release.lacks.length ? "Before it can ship:" : "It lacks no run or signature. Shipping also runs its checks."), lackList(release.lacks));
}

pages.runs = async (frame, uid) => {
  const { runs, total, releases } = await load("runs");
  const waiting = releases.length && section("Releases", releases.map(releaseView));
  if (!runs.length) return [heading("Pipelines"), waiting, empty("No pipeline has run yet", "Ask an agent to start the dev-pipeline for a piece of work.")];
  const rank = (run) => (run.status === "active" ? 0 : 2) + (run.parent ? 1 : 0);
  const ordered = [...runs].sort((one, other) => rank(one) - rank(other));
  const run = uid ? runs.find((each) => each.run === uid) ?? (isLive ? await load(`run/${uid}`) : null) : ordered[0];
  const choice = (each) => h("a.card.run", { key: each.run, href: `#/runs/${each.run}`, "aria-current": each === run && "page" },
    h("span.title", each.title), h("small", `${each.pipeline}, ${each.finished} of ${count(each.step_count, "step")} `, badge(each.status)),
    progress((100 * each.finished) / each.step_count, `${each.finished} steps finished`));
  return [
    heading("Pipelines", "A step is verified only by someone else's receipt, and approved only by a principal."),
    h("div.split",
      h("div", run ? runView(run) : empty("That run is not here", "There is none with that uid, or it ended before those that are listed."), waiting),
      h("div.rail", ordered.map(choice), more(runs.length, total))),
  ];
};
