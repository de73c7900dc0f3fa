// What needs the reader besides the queue: questions, hand edits and their own tasks.
"use strict";

function needCard(frame, need) {
  const marked = ([label, text]) => {
    const tone = label === "Receipt" && (/^pass[^;]*$/.test(text) ? "pass" : text.startsWith("fail") ? "fail" : "warning");
    return tone ? badge(tone, text) : ["Check", "Ran", "Command"].includes(label) ? h("code", text) : text;
  };
  const ran = need.evidence.filter(([label]) => label === "Ran").map(([, text]) => text.replace(/ \(exit [^()]*\)$/, ""));
  const evidence = need.evidence.filter(([label, text]) => label !== "Also" && (label !== "Check" || !ran.includes(text)));
  const lines = evidence.map((line, at) => [evidence[at - 1]?.[0] === line[0] ? "" : line[0], marked(line)]);
  if (need.says) lines.push(["Says", rendered("div.excerpt", need.says)]);
  lines.push(...need.evidence.filter(([label]) => label === "Also"));
  const close = need.call.tool === "transition" && toolButton("Mark it done", "transition", { uid: need.uid, status: "done" }, `Done: ${need.title}`);
  return h("article.card.need", { key: need.id },
    h("div", h("h3", need.uid ? entryLink(need.uid, need.title) : need.title), h("p.detail", capital(need.detail), !frame.me && need.principal && ` · for ${need.principal}`),
      need.failed.map(checkResult), need.returned.slice(-1).map(sentBack), isLive && close ? h("div.buttons", close) : command(need.command)),
    lines.length && facts(lines));
}

function questionCard(frame, need) {
  return h("article.card", { key: need.id }, eventList([need.question]), isLive ? replyForm(need.id) : command(need.command));
}

function replyForm(id) {
  return form(`reply ${id}`, {
    draw: (values) => h("div.reply", textField("body", values, { required: true, rows: 2, "aria-label": "Your answer", placeholder: "Your answer" }), submitButton("Answer")),
    async submit({ body: [body] }) {
      await tool("emit_event", { type: "tropo.message.replied", reply_to: id, body });
      toast("Answered.");
    },
  });
}

function handEditCard(edit) {
  const shown = (value) => h("code", value === null ? "nothing" : JSON.stringify(value));
  const named = { uid: edit.id, seen: edit.seen };
  return h("article.card", { key: edit.id },
    h("h3", edit.reverted ? edit.title : entryLink(edit.id, edit.title)),
    h("p.detail", edit.reverted ? "This was changed during a run, and put back." : "This was typed into its file, and counts only if it is yours."),
    facts(edit.fields.map(({ field, was, now }) => [field, field === "uid" ? "a new file" : [shown(was), " → ", shown(now)]])),
    edit.diff && h("pre", edit.diff),
    h("div.buttons", toolButton("It is mine", "adopt", named, `Adopted: ${edit.title}`),
      edit.reverted && toolButton("It is not mine", "adopt", { ...named, dismiss: true }, `Dismissed: ${edit.title}`)));
}

function projectList(projects) {
  return h("ul.projects", projects.map((project) => h("li", { key: project.uid },
    h("a", { href: `#/board/${project.uid}` }, project.title), h("small", `${project.percent_done}% of ${number(project.total - project.cancelled)}`),
    progress(project.percent_done, `${project.percent_done}% done`))));
}

async function needGroup(frame, { kind, heading: title, items, total }) {
  const cards = kind === "adopt" && isLive ? (await tool("adopt")).waiting.map(handEditCard)
    : items.map((need) => (kind === "reply" ? questionCard : needCard)(frame, need));
  return section(counted(title, total), cards, more(items.length, total, !isLive && "make todo"));
}

pages.needs = async (frame) => {
  const [{ groups, recent }, queue] = await Promise.all([load("needs"), load("queue")]);
  const health = isLive ? later("health") : await load("health"), boards = isLive ? later("boards") : await load("boards");
  const toJudge = isLive && frame.me.principal ? queue.total : 0;
  const total = groups.reduce((sum, group) => sum + group.total, toJudge), projects = (boards ?? []).filter((board) => board.total).slice(0, 6);
  const lead = `${count(total, "thing waits", "things wait")} for you.`;
  return [
    heading("Needs you", !total ? "Nothing waits for your word." : isLive ? lead : [`${lead} Run each command in the folder `, h("code", frame.folder), "."]),
    tiles(health),
    h("div.split",
      h("div",
        toJudge && h("a.card.lead", { href: "#/review" }, h("strong", `${count(queue.total, "thing waits", "things wait")} in Review`), h("small", "with the evidence and the diff")),
        await Promise.all(groups.map((group) => needGroup(frame, group))),
        !total && (health?.errors
          ? empty("Something is wrong", h("a", { href: "#/health" }, `See the ${count(health.errors, "error")} under Health`))
          : empty("All clear", "Work to check, approvals, decisions and questions for you will be here.", !frame.has_work && firstTask()))),
      h("div.rail",
        projects.length && section("Projects", h("div.card", projectList(projects))),
        recent.length && section("Lately", h("div.card", eventList(recent.map((event) => ({ ...event, said: null }))))))),
  ];
};
