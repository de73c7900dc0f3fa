// The agents: their lineages, what they remember and what they did.
"use strict";

const memoryAddress = (owner) => `#/memory/${encodeURIComponent(owner)}`;
const STANDINGS = { pinned: "Read at every start", unfolded: "New, and not yet sorted", past: "Found only when looked for" };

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
    ["Remembers", h("a", { href: memoryAddress(agent.agent) }, count(agent.memory.total, "thing"))],
  ].filter(Boolean);
  return h("article.card.agent", { key: agent.agent },
    h("h3", avatar(agent.agent), h("a", { href: memoryAddress(agent.agent) }, agent.agent), badge(agent.state, agent.state === "unborn" ? "not booted yet" : agent.state)),
    agent.role && h("p.detail", agent.role),
    now.length && facts(now),
    agent.line.length && h("ol.timeline", { "aria-label": `The lineage of ${agent.agent}` }, [...agent.line].reverse().map(generation)),
    more(agent.line.length, agent.line_total));
}

pages.crew = async () => {
  const { agents, shared } = await load("crew"), figures = (isLive ? later("figures") : await load("figures")) ?? [];
  const figure = (each) => h("div.tile.plain", h("small", each.name), h("strong", capital(each.value)),
    h("span", `${number(each.counted)} of ${number(each.of)}: ${each.covers}`));
  const unmeasured = figures.filter((each) => !each.of).map((each) => each.name);
  return [
    heading("Crew", "Each agent outlives its conversations as a line of generations."),
    agents.length ? h("div.agents", agents.map(agentCard)) : empty("No agents yet", "Name one, and then open the Studio in its harness.", command("make agent NAME=scout")),
    section("Shared memory", tabs("Shared memory", shared.map((memory) => [counted(capital(memory.label), memory.total), memoryAddress(memory.owner)]))),
    figures.length && section("How the crew is doing", h("div.tiles", figures.filter((each) => each.of).map(figure)),
      unmeasured.length && h("p.more", `Nothing to count yet: ${unmeasured.join(" · ")}`)),
  ];
};

function memoryView(item, owner, mayChange) {
  const named = { for: owner, id: item.id };
  const change = () => dialog("Change this memory", `memory ${item.id}`, {
    action: "Change it",
    initial: { text: [item.text] },
    draw: (values) => labelled("New words", textField("text", values, { required: true, rows: 4 })),
    submit: ({ text: [text] }) => tool("memory_change", { ...named, text }),
  });
  return h("li", { key: item.id }, h("p.memory", item.text),
    h("div.beside", h("small", [item.kind, item.by].filter(Boolean).join(" by "), item.time && [", ", when(item.time)], item.about && [" · ", entryLink(...item.about)]),
      mayChange && item.standing !== "past" && h("div.buttons", button(".quiet", "Change", change), toolButton("Drop", "memory_drop", named, "It is no longer read at a start."))));
}

function memoryForm(owner) {
  return form(`remember ${owner}`, {
    draw: (values) => h("div.reply", textField("text", values, { required: true, rows: 2, "aria-label": "Something to remember", placeholder: "Something to remember from now on" }), submitButton("Remember")),
    submit: ({ text: [text] }) => tool("memory_add", { for: owner, text, kind: owner === "@studio" ? "pin" : null }),
  });
}

function writeTo(name) {
  dialog(`Write to ${name}`, `message ${name}`, {
    action: "Send",
    draw: (values) => [labelled("Message", textField("body", values, { required: true, rows: 5 })), tick("asks", values, "It needs a reply")],
    async submit({ body: [body], asks }) {
      await tool("emit_event", { type: "tropo.message.sent", to: name, body, reply_required: asks.length > 0 });
      toast(`Sent to ${name}.`);
    },
  });
}

pages.memory = async (frame, owner) => {
  const { agents, shared } = await load("crew"), agent = agents.find((each) => each.agent === owner);
  const memory = agent?.memory ?? shared.find((each) => each.owner === owner), mayChange = Boolean(frame.me?.principal);
  if (!memory) return [heading("Nobody of that name has a memory here"), linkButton("#/crew", "See the crew")];
  const groups = Object.entries(STANDINGS).map(([standing, title]) => [title, memory.items.filter((item) => item.standing === standing)]);
  return [
    heading(agent ? agent.agent : capital(memory.label), `What ${agent ? "it" : "every agent that shares this"} remembers${agent ? ", and what it did" : ""}.`,
      agent && isLive && button("", "Write to it", () => writeTo(owner))),
    h("div.split",
      h("div",
        memory.unreadable && h("div.alert.bad", memory.unreadable),
        isLive && (mayChange || owner === "@studio") && h("div.card", { key: "adding" }, memoryForm(owner)),
        memory.transfer && section("Left for the next generation", h("p.said", memory.transfer)),
        groups.map(([title, items]) => items.length && section(counted(title, items.length), h("ul.card.findings.memories", items.map((item) => memoryView(item, owner, mayChange))))),
        !memory.total && empty("Nothing is remembered yet", null, !isLive && command(`make remember FOR=${owner} TEXT="…"`)),
        more(memory.items.length, memory.total)),
      agent && h("div.rail", agentCard(agent),
        agent.did.total && section("What it did", h("div.card", eventList(agent.did.events), more(agent.did.events.length, agent.did.total))))),
  ];
};
