// Make elements, and bring those on the page up to date. Text becomes text nodes, so nobody's words can be markup.
"use strict";

// `key` says which element on the page this one stands for. One that is also `kept` is never redrawn.
function filled(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  const isAttributes = parts[0]?.constructor === Object;
  element.handlers = {};
  for (const [name, value] of Object.entries(isAttributes ? parts.shift() : {})) {
    if (value === null || value === undefined || value === false) continue;
    if (typeof value === "function") element[name] = element.handlers[name] = value;
    else if (name === "style") element.style.cssText = value;
    else if (name === "key" || name === "kept") element.dataset[name] = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of parts.flat(Infinity)) if (child) element.append(child);
  return element;
}

// h("a.card.wide", {href}, children…); a child that is empty, false or 0 is left out.
function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag), classes, parts);
}

function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

// Change only what differs, so that focus, selection, scrolling and typed text stay where they are.
function update(parent, children) {
  const likeness = (node) => node.dataset?.key ?? `${node.nodeName}.${node.classList?.[0]}`;
  const present = Map.groupBy(parent.childNodes, likeness);
  const pairs = children.map((fresh) => [present.get(likeness(fresh))?.shift(), fresh]);
  for (const unwanted of [...present.values()].flat()) unwanted.remove();
  let next = parent.firstChild;
  for (const [old, fresh] of pairs) {
    if (old && old === next) next = next.nextSibling;
    else if (old && parent.moveBefore) parent.moveBefore(old, next);
    else parent.insertBefore(old ?? fresh, next);
    if (old) updateNode(old, fresh);
  }
}

function updateNode(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.dataset.kept) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // the reader opens and closes
    if (name === "style") old.style.cssText = value ?? "";
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of Object.keys({ ...old.handlers, ...fresh.handlers })) old[name] = fresh.handlers?.[name] ?? null;
  old.handlers = fresh.handlers;
  update(old, [...fresh.childNodes]);
}
