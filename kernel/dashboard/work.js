// Boards and pipeline runs.
"use strict";

function boardCard(card) {
  return h("a.card.task", { href: entryAddress(card.uid) },
    h("span.title", card.title),
    h("span.marks",
      proofBadge(card.proof),
      card.meta_status !== "Done" && ["high", "critical"].includes(card.priority) && badge(card.priority),
      card.waits_for.length && badge("plain", `waits for ${card.waits_for.length}`),
      card.due && card.meta_status !== "Done" && badge(card.overdue ? "error" : "plain", `${card.overdue ? "was due" : "due"} ${card.due}`)),
    h("small", h("code", card.uid), card.owner && h("span.who", avatar(card.owner), card.owner)));
}

function kanban(board) {
  if (!board.total) return empty("No work on this board", 'Add some with make task TEXT="…".');
  const title = (column) => [capital(column.name), h("span.count", number(column.total))];
  const cards = (column) => [column.cards.map(boardCard), more(column.cards.length, column.total, `board ${board.scope ? `${board.scope} ` : ""}--offset ${column.cards.length}`)];
  const columns = board.columns.filter((column) => column.total), dropped = columns.find((column) => column.name === "cancelled");
  return [
    h("div.kanban", { tabindex: 0, role: "group", "aria-label": "Columns" },
      columns.filter((column) => column !== dropped).map((column) => section(title(column), cards(column)))),
    dropped && h("details.dropped", h("summary", title(dropped)), cards(dropped)),
  ];
}

pages.board = async (summary, uid = "all") => {
  const scopes = [{ uid: "all", title: "All work" }, ...summary.boards];
  const scope = scopes.find((each) => each.uid === uid);
  if (!scope) return empty("No such board");
  const board = await load(`board-${uid}`);
  const chooser = scopes.length <= 7
    ? tabs("Boards", scopes.map((each) => [each.title, `#/board/${each.uid}`, each === scope]))
    : h("select", { id: "boards", "aria-label": "Board", onchange: ({ target }) => (location.hash = `#/board/${target.value}`) },
      scopes.map((each) => h("option", { value: each.uid, selected: each === scope && "" }, each.title)));
  const unproven = board.unverified && ` ${count(board.unverified, "task is", "tasks are")} only claimed to be done, and not counted.`;
  const unread = board.unreadable.length && [" ", h("a", { href: "#/health" }, `${count(board.unreadable.length, "file")} cannot be read`), " and may belong here."];
  const wanted = board.total - board.cancelled;
  return [heading(scope.title, [wanted && `${board.percent_done}% of ${number(wanted)} done.`, unproven, unread]), chooser, kanban(board)];
};

pages.runs = async (summary, uid) => {
  const runs = await load("runs");
  if (!runs.length) {
    return [heading("Pipelines"), empty("No pipeline has run yet", "An agent starts one with run_pipeline start dev-pipeline.")];
  }
  const rank = (run) => (run.status === "active" ? 0 : 2) + (run.parent ? 1 : 0);
  const ordered = [...runs].sort((one, other) => rank(one) - rank(other));
  const run = runs.find((each) => each.run === uid) ?? ordered[0];
  const choice = (each) => h("a.card.run", { href: `#/runs/${each.run}`, "aria-current": each === run && "page" },
    h("span.title", each.title), h("small", `${each.pipeline}, ${each.finished} of ${count(each.step_count, "step")} `, badge(each.status)),
    progress((100 * each.finished) / each.step_count, `${each.finished} steps finished`));
  const coupled = run.coupled.map((other, at) => [at && " and ", h("a", { href: `#/runs/${other.run}` }, other.pipeline), ` (${other.status})`]);
  const notes = run.steps.filter((step) => step.note).map((step) => [step.id, step.note]);
  return [
    heading("Pipelines", "A step is verified only by someone else's receipt, and approved only by a principal."),
    h("div.split",
      h("article.card", h("h3", entryLink(run.run, run.title), " ", badge(run.status)),
        h("p.detail", `${run.pipeline}, version ${run.version}`, coupled.length && [". Closes only after ", coupled]),
        pipelineDiagram(run), notes.length && facts(notes)),
      h("div.rail", ordered.map(choice))),
  ];
};
