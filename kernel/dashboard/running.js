// This machine's unattended runs as they go: what each says and does, and what it has cost.
"use strict";

// A run's progress is not in the log, so no change is announced for it.
const LOOK_AGAIN_MS = 1_000;
const UPDATE_TONES = { failure: "bad", limit: "warn", login: "warn", outage: "warn" };
let nextLook;

const usageOf = ({ tokens, dollars }) => [tokens !== null && count(tokens, "token"), dollars !== null && `$${dollars.toFixed(2)}`].filter(Boolean).join(", ");
const runBadge = (run) => badge(run.state === "running" ? "active" : run.state === "landed" ? "passed" : run.state, run.stage ?? run.state);

function runChoice(run, shown) {
  return h("a.card.run", { key: run.run, href: `#/running/${run.run}`, "aria-current": run.run === shown.run && "page" },
    h("span.title", run.title), h("small", runBadge(run), ` ${run.agent} in ${run.harness}`), h("small", when(run.started), " ", usageOf(run)));
}

function updateView(update) {
  const key = `${update.time} ${update.kind}`, isLong = update.text.length > 400;
  if (update.kind === "text") return h("li", { key }, h("p.memory", update.text));
  if (Object.hasOwn(UPDATE_TONES, update.kind)) return h("li", { key }, h(`div.alert.${UPDATE_TONES[update.kind]}`, h("strong", capital(update.kind)), " ", update.text));
  const text = h("pre", update.tool && h("strong", `${update.tool} `), update.text);
  return h("li", { key }, isLong ? h("details.brief", h("summary", clipped(`${update.tool ?? ""} ${update.text}`, 90)), text) : text);
}

function transcriptView(frame, run, updates) {
  const said = updates.filter(({ kind, text }) => text && !["start", "usage", "end"].includes(kind));
  const stop = run.state === "running" && frame.me.principal && toolButton("Stop it", "dispatch", { stop: run.task ?? run.run }, "It is stopped, and its work is kept.");
  return h("article.card", { key: run.run },
    h("div.beside", h("h3", run.task ? entryLink(run.task, run.title) : run.title, " ", runBadge(run)), stop),
    h("p.detail", usageOf(run) || "Its harness has reported no usage.", " The latest comes first."),
    h("ol.transcript", said.reverse().map(updateView)));
}

function pauseView({ harness, cause, said, until }) {
  return h("div.alert.warn", { key: harness }, h("p", h("strong", `${harness} is paused (${cause}) until `, when(until), ". "), said));
}

pages.running = async (frame, asked) => {
  const { running, recent, paused } = await load("running"), runs = [...running, ...recent];
  const own = runs.length && await load(`running/${asked ?? runs[0].run}`), shown = own && [...own.running, ...own.recent][0];
  const content = [
    heading("Running", "What the unattended crew does on this machine."),
    paused.map(pauseView),
    shown ? h("div.split", transcriptView(frame, shown, own.transcript), h("div.rail", runs.map((run) => runChoice(run, shown))))
      : runs.length ? empty("That run is not here", null, linkButton("#/running", "See the others"))
      : empty("Nothing has run here yet", "A task whose owner is executor is done unattended, as far as its project allows.", command("make dispatch")),
  ];
  const onShown = () => {
    clearTimeout(nextLook);
    if (running.length) nextLook = setTimeout(lookAgain, LOOK_AGAIN_MS);
  };
  return { content, onShown };
};

function lookAgain() {
  for (const name of [...pieces.keys()]) if (name.startsWith("running")) pieces.delete(name);
  redraw();
}
