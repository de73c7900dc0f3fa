// Capture a note, and decide what becomes of each.
"use strict";

function capture() {
  dialog("Capture a note", "capture", {
    action: "Capture",
    draw: (values) => labelled("What is on your mind?", textField("text", values, { required: true, rows: 5 }), "Its first line is its title. It waits in the Inbox."),
    async submit({ text: [text] }) {
      const note = await tool("triage_add", { text });
      toast("Captured: ", entryLink(note.uid, note.title));
    },
  });
}

function fileUnder(note, projects) {
  dialog(`File “${note.title}”`, `file ${note.uid}`, {
    action: "File it",
    draw: (values) => labelled("Under", choiceField("to", values, [...projects, ["root", "No project"]])),
    submit: ({ to: [to] }) => tool("triage_route", { uid: note.uid, to }),
  });
}

function noteCard(note, projects) {
  const promote = ({ currentTarget }) => attempt(currentTarget, async () => {
    location.hash = `#/edit/${(await tool("triage_promote", { uid: note.uid })).uid}`;
  });
  return h("article.card", { key: note.uid },
    h("h3", entryLink(note.uid, note.title)),
    h("p.detail", [note.created, ...note.inboxes.slice(0, -1).map((inbox) => inbox.title)].filter(Boolean).join(" · ")),
    h("div.buttons", button("", "Make a task", promote), button("", "File…", () => fileUnder(note, projects)),
      toolButton("Dismiss", "triage_dismiss", { uid: note.uid }, `Dismissed: ${note.title}`)));
}

pages.inbox = async () => {
  const [{ waiting, total, in_inbox_file: loose }, { projects }] = await Promise.all([tool("triage_list", { limit: 100 }), load("choices")]);
  return [
    heading("Inbox", "Notes that nobody has decided on, oldest first.", button(".primary", "Capture a note", capture)),
    h("div.threads",
      loose && h("div.card.beside", `INBOX.md holds ${count(loose, "loose item")}.`, toolButton("Make notes of them", "triage", {}, "They are notes now.")),
      total ? waiting.map((note) => noteCard(note, projects)) : empty("No note is waiting", "The Note button captures one from any screen."),
      more(waiting.length, total)),
  ];
};
