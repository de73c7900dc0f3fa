// What everyone said and did.
"use strict";

function threadView(frame, { id, events, total }) {
  const about = events.find((event) => event.about)?.about;
  const answering = (event) => event.owed && event.owed_by === frame.me?.name && replyForm(event.id);
  return h("article.card", { key: id ?? about?.[0] }, about && h("h3", entryLink(...about)),
    total > events.length && h("p.more", `${number(total - events.length)} more are not shown`), eventList(events, answering));
}

pages.activity = async (frame, kind) => {
  const all = await load("activity");
  kind = kind === "work" || (!kind && !all.conversations.total) ? "work" : "conversations";
  const { threads, total } = all[kind];
  const firstStep = isLive ? linkButton("#/crew", "Write to an agent") : command('make send TO=NAME TEXT="…"');
  return [
    heading("Activity", "The log by thread. Questions that still wait come first, and then the latest."),
    tabs("Threads", Object.keys(all).map((name) => [counted(capital(name), all[name].total), `#/activity/${name}`, name === kind])),
    h("div.threads", threads.length ? threads.map((thread) => threadView(frame, thread)) : empty("No messages yet", null, firstStep)),
    more(threads.length, total, "make log"),
  ];
};

pages.thread = async (frame, id) => {
  const thread = isLive ? await load(`thread/${id}`) : (await load("activity")).conversations.threads.find((each) => each.id === id);
  const older = empty("It is older than those in these pages", null, command(`python3 .tropo/tools/query_events.py --thread ${id}`));
  return [heading("A conversation"), h("div.threads", thread ? threadView(frame, thread) : older)];
};
