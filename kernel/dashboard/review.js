// The queue of what waits for a principal's word, riskiest first, and the acts that settle each.
"use strict";

const reviewAddress = (uid) => `#/review/${uid}`;
const tried = new Set();
// What the reader has before them. `seen` stays what they first saw until they say that they have looked again.
let reading = {};
let isTrying = false;
// For a moment after a verdict nothing can be accepted, or a double press would take the next item unread.
const COOLING_MS = 400;
let isCooling = false;

pages.review = async (frame, asked) => {
  const queue = await load("queue"), { items } = queue;
  tryAhead(frame, items, asked);
  if (!asked && !items.length) return [heading("Review"), nothingToReview(frame)];
  const uid = asked || items[0].uid, place = items.findIndex((each) => each.uid === uid);
  const item = place < 0 && !isLive ? null : await load(`review/${uid}`);
  const around = place < 0 ? { next: items[0] } : { previous: items[place - 1], next: items[place + 1] ?? items.find((each) => each.uid !== uid) };
  return {
    address: reviewAddress(uid),
    isWide: true,
    content: h("div.review", queueView(queue, uid, place), h("article.item", { key: uid }, item ? itemView(frame, item, around, place < 0) : settledView(around))),
    onShown() {
      if (isCooling && reading.uid !== uid) setTimeout(cool, COOLING_MS);
      if (reading.uid !== uid) reading = { uid, seen: item?.evidence.seen };
      if (reading.scrolledTo !== uid) keepInSight(document.querySelector(".queue [aria-current]"));
      reading.scrolledTo = uid;
    },
    keys: {
      a: armOrAccept,
      r: () => document.querySelector("#send-back")?.click(),
      s: () => goTo(around.next), j: () => goTo(around.next), k: () => goTo(around.previous), u: toggleSplit,
    },
  };
};

function cool() {
  isCooling = false;
  redraw();
}

const goTo = (queued) => queued && (location.hash = reviewAddress(queued.uid));

function keepInSight(row) {
  const list = row?.closest("ol");
  if (list) list.scrollTop = Math.max(Math.min(list.scrollTop, row.offsetTop), row.offsetTop + row.offsetHeight - list.clientHeight);
}

// The flags that trials give belong in the queue before anyone decides.
async function tryAhead(frame, items, first) {
  const untried = items.filter((each) => each.is_untried && !tried.has(each.mark));
  if (!frame.me?.principal || isTrying || !untried.length) return;
  const next = untried.find((each) => each.uid === first) ?? untried[0];
  isTrying = true;
  tried.add(next.mark);
  await tool("accept", { uid: next.uid, try: true }).catch(() => {}); // its evidence goes on saying that they have not run
  isTrying = false;
  refresh();
}

function nothingToReview(frame) {
  const others = later("counts")?.needs;
  if (others) return empty("Nothing to review", null, linkButton("#/needs", `${count(others, "other thing needs", "other things need")} you`));
  if (frame.has_work) return empty("Nothing to review", "Finished work will be here, with its evidence.", firstTask());
  return empty("Start with one task", "Say what must be true, and give a command that checks it. When an agent hands it in, you judge it here.",
    firstTask(), frame.me?.principal && linkButton("#/setup", "Describe your organisation"));
}

function queueView({ items, total }, uid, place) {
  const row = (each) => h("li", { key: each.uid }, h("a", { href: reviewAddress(each.uid), "aria-current": each.uid === uid && "page" },
    h("span.title", each.title),
    h("span.marks", each.held_by.map((id) => badge("error", id)), each.has_failed && badge("failed"), each.is_untried && badge("plain", "not tried yet"),
      each.what !== "task" && badge("active", each.what), each.principal && badge("plain", `for ${each.principal}`), h("small", each.by), tally(each))));
  const isNarrow = matchMedia("(max-width: 1000px)").matches;
  return h("details.queue", { key: isNarrow ? `queue ${uid}` : "queue", open: !isNarrow },
    h("summary", h("strong", "Review"), h("small", place < 0 ? `${number(total)} waiting` : `${number(place + 1)} of ${number(total)}, riskiest first`)),
    h("ol", items.map(row)), more(items.length, total));
}

const onward = ({ next }) => linkButton(next ? reviewAddress(next.uid) : "#/review", next ? ["Next", h("kbd", "s")] : "Back to Review");
const settledView = (around) => [heading("This no longer waits"), onward(around)];

function itemView(frame, item, around, isSettled) {
  const mayAct = Boolean(frame.me?.principal && frame.me.signs) && !isSettled;
  const hasChanged = reading.uid === item.uid && reading.seen !== item.evidence.seen;
  const makers = item.evidence.evidence.find(([label]) => label === "By")?.[1];
  return [
    h("header.top", h("div", h("h1", entryLink(item.work, item.title)),
      h("p", capital(item.what), makers && ` by ${makers}`, item.project && [" in ", entryLink(...item.project)]))),
    evidenceView(item, mayAct && item.may_reject),
    h("footer.verdict", { key: "verdict" },
      isSettled ? [h("p", "This no longer waits for anyone's word."), h("div.buttons", onward(around))]
        : !mayAct ? commandsView(frame, item, around)
        : hasChanged ? changedView(item)
        : actsView(item, around)),
  ];
}

function commandsView(frame, item, around) {
  if (frame.me && !frame.me.principal) return [h("p", "Only a principal accepts work or sends it back."), h("div.buttons", around.next && onward(around))];
  return [
    frame.me && h("p", "This Studio is signed, and this link cannot sign. Run the command where your key is."),
    item.obstacles.map(({ message }) => h("p", message)),
    !item.obstacles.length && command(item.commands.accept), item.may_reject && command(item.commands.reject),
  ];
}

function changedView(item) {
  const lookedAgain = () => {
    reading.seen = item.evidence.seen;
    scrollTo(0, 0);
    redraw();
  };
  return [h("p.warn", { role: "status" }, "It changed while you were reading. What stands above is how it is now."), h("div.buttons", button("", "Read it again", lookedAgain))];
}

function actsView(item, around) {
  const held = [...new Set(item.evidence.flags.filter((flag) => flag.holds).map((flag) => flag.id))];
  const remarks = remarksOn(item.uid).length, isGrave = Boolean(held.length || item.overrules || remarks);
  const folded = item.diff.files.filter((file) => file.folded).length;
  const label = [item.accept_label, held.length && ` despite ${held.join(", ")}`, item.overrules && `, overruling ${item.overrules}`];
  const accept = ({ currentTarget }) => attempt(currentTarget, async () => {
    await tool("accept", { uid: item.uid, seen: item.evidence.seen });
    settle(item, around, item.evidence.task ? "Accepted" : "Approved");
  });
  return [
    item.obstacles.map(({ message, fix }) => h("p.bad", message, " ", h("small", ticked(fix)))),
    h("div.buttons",
      !item.obstacles.length && h(isGrave ? "button.grave" : "button.primary", { id: "accept", key: "accept", type: "button", disabled: isCooling, onclick: accept }, h("span", label), h("kbd", "a")),
      item.may_reject && h(isGrave || item.obstacles.length ? "button.primary" : "button", { id: "send-back", key: "send back", type: "button", onclick: () => sendBack(item, around) },
        item.evidence.task ? "Send back" : "Reject", remarks && ` with ${count(remarks, "remark")}`, h("kbd", "r")),
      around.next && h("a.button", { href: reviewAddress(around.next.uid) }, "Skip", h("kbd", "s")),
      folded && h("small", `${count(folded, "file")} above ${folded === 1 ? "is" : "are"} folded`)),
  ];
}

// One stray key does not overrule a flag or a reviewer, or throw remarks away.
function armOrAccept() {
  const accept = document.querySelector("#accept");
  if (accept?.matches(".grave:enabled:not(:focus)")) {
    accept.focus();
    toast("Press ", h("kbd", "a"), " again to accept it all the same.");
  } else accept?.click();
}

function sendBack(item, around) {
  const remarks = remarksOn(item.uid), seen = item.evidence.seen;
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  };
  dialog(`${item.evidence.task ? "Send back" : "Reject"} “${item.title}”`, `reason ${item.uid}`, {
    action: item.evidence.task ? "Send back" : "Reject",
    draw: (values) => [
      labelled("What should be different?", textField("reason", values, { required: !remarks.length, onkeydown }), remarks.length && `Your ${count(remarks.length, "remark")} will go with it.`),
      tick("remember", values, "Make it a lasting correction, for all their later work"),
    ],
    async submit({ reason: [reason], remember }) {
      const comment = remarks.map(({ path, line, isOld, text }) => `${path}:${line}:${isOld ? "(On a line that was removed.) " : ""}${text}`);
      await tool("approve", { uid: item.uid, seen, reject: reason.trim() || "See the remarks.", comment, remember: remember.length > 0 });
      settle(item, around, item.evidence.task ? "Sent back" : "Rejected");
    },
    onRefusal(refusal, element) {
      if (!refusal.answer?.stale) return explained(refusal);
      element.closest("dialog").close(); // the page says that it has changed, and the reason is kept
      return refusal.message;
    },
  });
}

function settle(item, { next }, said) {
  drafts.drop(`remarks ${item.uid}`);
  if (location.hash === reviewAddress(item.uid)) [isCooling, reading] = [true, {}];
  toast(`${said}: `, entryLink(item.work, item.title));
  pieces.clear();
  if (location.hash === reviewAddress(item.uid)) location.replace(next ? reviewAddress(next.uid) : "#/review");
}
