// The six questions from which an organisation's pages are written.
"use strict";

// A list whose label has two parts, such as "Name, role", gets a field for each, so that no comma has to be guessed at.
const columnsOf = (part) => part.columns ?? [];

function partFields(part, values) {
  if (!part.list) return labelled(part.label, lineField(part.key, values, { placeholder: part.example, required: part.key === "name" }));
  const names = columnsOf(part).length ? columnsOf(part).map(({ key }) => `${part.key}.${key}`) : [part.key];
  const hints = columnsOf(part).length ? columnsOf(part) : [part];
  const row = (place) => names.map((name, at) => h("input", { name, value: values[name]?.[place], "aria-label": hints[at].label, placeholder: hints[at].example, autocomplete: "off" }));
  return rowsField(part.label, [...(values[names[0]] ?? []).keys()], row);
}

function answerTo(part, values) {
  if (!part.list) return values[part.key][0];
  if (!columnsOf(part).length) return values[part.key] ?? [];
  const cells = (place) => columnsOf(part).map(({ key }) => [key, values[`${part.key}.${key}`][place].trim()]).filter(([, text]) => text);
  return (values[`${part.key}.${columnsOf(part)[0].key}`] ?? []).map((_, place) => cells(place)).filter((row) => row.length).map(Object.fromEntries);
}

pages.setup = async () => {
  const { questions } = await tool("bootstrap", { questions: true });
  const onkeydown = (event) => event.key === "Enter" && event.target.matches("input") ? event.preventDefault() : undefined;
  return [
    heading("Describe your organisation", "Agents read what this writes each time that they start. Nothing that a person wrote is overwritten."),
    h("div.card.editor", { onkeydown }, form("setup", {
      draw: (values) => [questions.map((question) => section(question.ask, question.parts.map((part) => partFields(part, values)))), h("div.buttons", submitButton("Set it up"))],
      async submit(values) {
        const answers = questions.flatMap((question) => question.parts).map((part) => [part.key, answerTo(part, values)]);
        const made = await tool("bootstrap", { data: JSON.stringify(Object.fromEntries(answers)) });
        toast(`${made.name} is set up, with ${count(made.created.length, "new entry", "new entries")}.`);
        location.hash = "#/search";
      },
    })),
  ];
};
