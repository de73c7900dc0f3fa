// The agents, their lineages, and what everyone said and did.
"use strict";

function generation(each) {
  const model = each.previous_model ? [each.model, " ", badge("warning", `was ${each.previous_model}`)] : each.model;
  return h(`li.${toneOf(each.status)}`,
    h("p", h("strong", entryLink(each.uid, `Generation ${each.number}`)), " ", badge(each.status)),
    h("p", model, each.harness && ` in ${each.harness}`),
    h("small", when(each.activated_at), each.closed_at && [" to ", when(each.closed_at)]),
    (each.transfer || each.closure_reason) && h("p.said", each.transfer || each.closure_reason));
}

function agentCard(agent) {
  const now = [
    agent.work.length && ["Holds", [agent.work.map((task) => h("p", entryLink(...task))), more(agent.work.length, agent.work_total)]],
    agent.owes && ["Owes", count(agent.owes, "reply", "replies")],
    agent.last_seen && ["Last seen", when(agent.last_seen)],
  ].filter(Boolean);
  return h("article.card.agent",
    h("h3", avatar(agent.agent), agent.agent, badge(agent.state, agent.state === "unborn" ? "not booted yet" : agent.state)),
    agent.role && h("p.detail", agent.role),
    now.length && facts(now),
    agent.line.length && h("ol.timeline", { "aria-label": `The lineage of ${agent.agent}` }, [...agent.line].reverse().map(generation)),
    more(agent.line.length, agent.line_total));
}

pages.crew = async () => {
  const { agents, figures } = await load("crew");
  const figure = (each) => h("div.tile.plain", h("small", each.name), h("strong", capital(each.value)),
    h("span", `${number(each.counted)} of ${number(each.of)}: ${each.covers}`));
  const unmeasured = figures.filter((each) => !each.of).map((each) => each.name);
  return [
    heading("Crew", "Each agent outlives its conversations as a line of generations."),
    agents.length ? h("div.agents", agents.map(agentCard)) : empty("No agents yet", "Add one with make agent NAME=scout."),
    section("How the crew is doing", h("div.tiles", figures.filter((each) => each.of).map(figure)),
      unmeasured.length && h("p.more", `Nothing to count yet: ${unmeasured.join(" · ")}`)),
  ];
};

pages.activity = async (summary, kind) => {
  const all = await load("activity");
  kind = kind === "work" || (!kind && !all.conversations.total) ? "work" : "conversations";
  const { threads, total } = all[kind];
  const thread = ({ events, total: length }) => {
    const about = events.find((event) => event.about)?.about;
    return h("article.card", about && h("h3", entryLink(...about)),
      length > events.length && h("p.more", `${number(length - events.length)} earlier`), eventList(events, false));
  };
  return [
    heading("Activity", "The log by thread, with the latest first."),
    tabs("Threads", Object.keys(all).map((name) => [[capital(name), h("span.count", number(all[name].total))], `#/activity/${name}`, name === kind])),
    h("div.threads", threads.length ? threads.map(thread) : empty("No messages yet", 'Send one with make send TO=NAME TEXT="…".')),
    more(threads.length, total, "query_events"),
  ];
};
