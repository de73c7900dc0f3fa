// Buttons and forms that run tools. What was typed is kept until a tool has taken it.
"use strict";

const TOAST_MS = 5_000;

const drafts = {
  get: (key) => JSON.parse(localStorage.getItem(`draft ${key}`)),
  set: (key, value) => localStorage.setItem(`draft ${key}`, JSON.stringify(value)),
  drop: (key) => localStorage.removeItem(`draft ${key}`),
};

function toast(...content) {
  const notice = h("div.toast", content);
  document.querySelector("#toasts").replaceChildren(notice);
  setTimeout(() => notice.remove(), TOAST_MS);
}

function explained(refusal) {
  const typed = refusal.answer?.command;
  return [h("strong.cause", refusal.message), h("p", ticked(refusal.fix ?? "")), typed && command(typed)];
}

function complain(refusal) {
  const close = h("button", { type: "button", onclick: () => notice.remove() }, "Close");
  const notice = h("div.toast.bad", { role: "alert" }, h("div", explained(refusal)), close);
  document.querySelector("#toasts").replaceChildren(notice);
}

const running = new WeakSet();

// Does `work` once at a time for `element`, and then shows the Studio as it now is.
async function attempt(element, work, onRefusal = complain) {
  if (running.has(element)) return;
  running.add(element);
  element.setAttribute("aria-busy", "true");
  try {
    await work();
    await refresh(); // until the page has caught up, a second press would do it again
  } catch (refusal) {
    onRefusal(refusal);
    refresh();
  } finally {
    running.delete(element);
    element.removeAttribute("aria-busy");
  }
}

const button = (selector, label, onclick) => h(`button${selector}`, { type: "button", onclick }, label);

function toolButton(label, name, values, said) {
  return button("", label, ({ currentTarget }) => attempt(currentTarget, async () => {
    await tool(name, values);
    toast(said);
  }));
}

// By name, a list of what each field holds.
function valuesOf(form) {
  const values = {};
  for (const field of form.querySelectorAll("[name]")) {
    values[field.name] ??= [];
    if (field.type !== "checkbox" || field.checked) values[field.name].push(field.value);
  }
  return values;
}

// `draw` makes the fields from values, which are a draft's if there is one. `submit` gets them back.
function form(key, { initial = {}, draw, submit, onRefusal = explained }) {
  const outcome = h("div.outcome", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    outcome.replaceChildren();
    attempt(element, async () => {
      const fields = element.querySelectorAll("input, textarea"), values = valuesOf(element);
      fields.forEach((field) => (field.readOnly = true)); // what was typed meanwhile would be lost
      await submit(values).finally(() => fields.forEach((field) => (field.readOnly = false)));
      drafts.drop(key);
      element.closest("dialog")?.close();
      delete element.dataset.kept; // so that the next drawing puts an empty one in its place
      element.dataset.key = "sent";
    }, async (refusal) => {
      outcome.replaceChildren(h("div.alert.bad", await onRefusal(refusal, element)));
      outcome.scrollIntoView({ block: "nearest" });
    });
  };
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) ? element.requestSubmit() : undefined;
  const oninput = () => drafts.set(key, valuesOf(element));
  const element = h("form", { key, kept: true, onsubmit, oninput, onkeydown }, draw({ ...initial, ...drafts.get(key) }), outcome);
  return element;
}

const labelled = (label, field, hint) => h("label.field", h("span", label), field, hint && h("small", hint));
const lineField = (name, values, more = {}) => h("input", { name, value: values[name]?.[0], autocomplete: "off", ...more });
const textField = (name, values, more = {}) => h("textarea", { name, rows: 3, ...more }, values[name]?.[0]);
const submitButton = (label) => h("button.primary", { type: "submit" }, label);
const tick = (name, values, label) => h("label.tick", h("input", { type: "checkbox", name, checked: Boolean(values[name]?.length) }), label);

// `options` are [value, label]. A present value that is not among them stays on offer.
function choiceField(name, values, options, more = {}) {
  const chosen = values[name]?.[0] ?? "";
  const offered = !chosen || options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  return h("select", { name, ...more }, offered.map(([value, label]) => h("option", { value, selected: value === chosen }, label)));
}

// A list to which rows can be added. `row` draws one from its item, or an empty one from nothing.
function rowsField(label, items, row, hint) {
  const removable = (item) => h("div.row", row(item), h("button.quiet", { type: "button", "aria-label": `Remove from ${label}`, onclick: removeRow }, "✕"));
  const rows = h("div.list", (items.length ? items : [undefined]).map(removable));
  const add = button(".quiet", "+ Add", () => {
    rows.append(removable());
    rows.lastChild.querySelector("[name]").focus();
  });
  add.setAttribute("aria-label", `Add to ${label}`);
  return h("fieldset.field", h("legend", label), rows, h("div.beside", add, hint && h("small", hint)));
}

function removeRow({ currentTarget }) {
  const owner = currentTarget.closest("form");
  currentTarget.parentNode.remove();
  owner.dispatchEvent(new Event("input"));
}

// A form above the page, which no change of the page disturbs.
function dialog(title, key, { draw, action, ...handling }) {
  const cancel = button("", "Cancel", () => box.close());
  const fields = (values) => [draw(values), h("div.buttons", submitButton(action), cancel)];
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() }, h("h2", title), form(key, { draw: fields, ...handling }));
  document.body.append(box);
  box.showModal();
}
