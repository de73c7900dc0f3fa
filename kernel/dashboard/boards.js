// Work by its status.
"use strict";

const CARD = "application/x-tropo-card";

function move(element, { uid, title, status: from }, status) {
  if (from === "review" && ["done", "active"].includes(status)) {
    location.hash = reviewAddress(uid); // that is a verdict, and its evidence is there
  } else if (status === "blocked") {
    dialog(`Block “${title}”`, `block ${uid}`, {
      action: "Block it",
      draw: (values) => labelled("What does it wait for?", textField("reason", values, { required: true })),
      submit: ({ reason: [reason] }) => tool("transition", { uid, status, reason }),
    });
  } else {
    attempt(element, async () => {
      await tool("transition", { uid, status });
      toast(`Moved to ${status}: `, entryLink(uid, title));
    });
  }
}

function moveMenu(card, statuses) {
  const choose = (status) => button("", capital(status), ({ currentTarget }) => {
    currentTarget.closest("details").open = false;
    move(currentTarget, card, status);
  });
  return h("details.moves", { name: "moves" }, h("summary", { "aria-label": `Move ${card.title}` }, "Move"), h("div.buttons", statuses.map(choose)));
}

function boardCard(card, moves) {
  const isOpen = card.meta_status !== "Done", who = card.holder ?? card.owner, statuses = isLive ? moves[card.type]?.[card.status] ?? [] : [];
  const ondragstart = ({ dataTransfer }) => dataTransfer.setData(CARD, JSON.stringify({ uid: card.uid, title: card.title, status: card.status }));
  const why = (label, { by, reason }) => h("p.why", h("strong", `${label} by ${by}`), reason && `: ${clipped(reason, 200)}`);
  return h("article.card.task", { key: card.uid, draggable: statuses.length > 0 && "true", ondragstart },
    h("a.title", { href: entryAddress(card.uid), draggable: "false" }, card.title),
    h("span.marks",
      proofBadge(card.proof),
      isOpen && ["high", "critical"].includes(card.priority) && badge(card.priority),
      card.hold_lapsed && badge("warning", "claim lapsed"),
      card.not_before && badge("plain", `not before ${card.not_before}`),
      card.due && isOpen && badge(card.overdue ? "error" : "plain", `${card.overdue ? "was due" : "due"} ${card.due}`)),
    card.blocked && why("Blocked", card.blocked), card.returned && why("Sent back", card.returned),
    card.awaited.length && h("p.why", "Waits for ", card.awaited.slice(0, 3).map(([uid, title], at) => [at && ", ", entryLink(uid, title)]),
      card.awaited.length > 3 && ` and ${card.awaited.length - 3} more`),
    h("div.beside", who && h("small.who", avatar(who), card.holder ? `${who} has it` : `for ${who}`), statuses.length && moveMenu(card, statuses)));
}

function column({ name, cards, total }, moves, address) {
  const ondragover = (event) => event.dataTransfer.types.includes(CARD) ? event.preventDefault() : undefined;
  const ondrop = (event) => {
    event.preventDefault();
    const card = JSON.parse(event.dataTransfer.getData(CARD));
    if (card.status !== name) move(event.currentTarget, card, name);
  };
  return h(total ? "section.column" : "section.column.bare", { key: name, ondragover, ondrop }, h("h2", counted(capital(name), total)), cards.map((card) => boardCard(card, moves)),
    total > cards.length && (isLive ? h("p.more", h("a", { href: address(cards.length * 3), "data-stays": true }, `${number(total - cards.length)} more`)) : more(cards.length, total)));
}

function kanban({ board, moves }, address) {
  if (!board.total) return empty("No work on this board", null, firstTask());
  const columns = board.columns.filter((each) => each.total || isLive), dropped = columns.find((each) => each.name === "cancelled");
  return [
    h("div.kanban", { tabindex: 0, role: "group", "aria-label": "Columns" }, columns.filter((each) => each !== dropped).map((each) => column(each, moves, address))),
    dropped?.total && h("details.dropped", h("summary", counted("Cancelled", dropped.total)), dropped.cards.map((card) => boardCard(card, moves))),
  ];
}

pages.board = async (frame, uid = "all", most = "") => {
  const scopes = [{ uid: "all", title: "All work" }, ...(await load("boards"))];
  if (!isLive && !scopes.some((each) => each.uid === uid)) return [heading("No such board"), linkButton("#/board", "All work")];
  const shown = await load(most ? `board/${uid}/${most}` : `board/${uid}`), { board } = shown;
  const chooser = scopes.length <= 7
    ? scopes.length > 1 && tabs("Boards", scopes.map((each) => [each.title, `#/board/${each.uid}`, each.uid === uid]))
    : h("select.chooser", { key: "boards", "data-stays": true, "aria-label": "Board", onchange: ({ target }) => (location.hash = `#/board/${target.value}`) },
      scopes.map((each) => h("option", { key: each.uid, value: each.uid, selected: each.uid === uid }, each.title)));
  const unproven = board.unverified && ` ${count(board.unverified, "task is", "tasks are")} only claimed to be done, and not counted.`;
  const unread = board.unreadable.length && [" ", h("a", { href: "#/health" }, `${count(board.unreadable.length, "file")} cannot be read`), " and may belong here."];
  const wanted = board.total - board.cancelled;
  const content = [
    heading(uid === "all" ? "All work" : board.title, [wanted && `${board.percent_done}% of ${number(wanted)} done.`, unproven, unread],
      isLive && [linkButton(uid === "all" ? "#/new" : `#/new/task/${uid}`, "Write a task"), linkButton("#/new/project", "Start a project")]),
    chooser, kanban(shown, (limit) => `#/board/${uid}/${limit}`),
  ];
  return { content, isWide: true };
};
