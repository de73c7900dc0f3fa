// Who has been let into the app, and links for more.
"use strict";

let lastInvitation = null;

function invitationView({ person, url, expires, qr }) {
  return h("div.card.invitation", { key: url },
    h("div", h("h3", `A link for ${person}`), h("p.detail", "It works once, until ", when(expires), ". Whoever opens it acts under that name."), command(url),
      !qr && h("p.detail", "It opens only on this machine. For a phone or a colleague, start the app with the address of a tunnel: ", h("code", "make app URL=https://…"))),
    qr && h("img", { src: qr, alt: "The link as a QR code", width: 200, height: 200 }));
}

function linkRow(link) {
  return h("li.beside", { key: link.id },
    h("p", h("strong", link.person), " ", badge(link.is_used ? "active" : "plain", link.is_used ? "in use" : "not opened yet"), " ",
      h("small", "issued ", when(link.issued), ", until ", when(link.expires))),
    toolButton("Revoke", "dashboard", { revoke: link.id }, `That link of ${link.person} no longer works.`));
}

pages.people = async (frame) => {
  const [{ links }, { guests }] = await Promise.all([tool("dashboard", { links: true }), load("choices")]);
  const invite = (label, name) => button("", label, ({ currentTarget }) => attempt(currentTarget, async () => {
    lastInvitation = await tool("dashboard", { link: name });
  }));
  return [
    heading("People", "Each acts under their own name, with their own rights."),
    h("div.threads",
      frame.me.principal && section("Let someone in", h("div.buttons", invite("Pair my phone", frame.me.name), guests.map((name) => invite(`A link for ${name}`, name)))),
      links.some((link) => link.id === lastInvitation?.id && !link.is_used) && invitationView(lastInvitation),
      section(counted("Links", links.length), h("ul.card.findings.memories", links.map(linkRow)))),
  ];
};
