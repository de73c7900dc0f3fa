// The data that pages are drawn from, by the names in tools/views/pieces.py: from the server, or from files.
"use strict";

const pieces = new Map(), lastKnown = new Map(), onTheirWay = new Set(), received = new Map();

function load(name) {
  if (!pieces.has(name)) {
    const piece = isLive ? tool("dashboard", { piece: name }).then((answer) => answer.piece) : fromFile(name);
    piece.catch(() => pieces.get(name) === piece && pieces.delete(name));
    pieces.set(name, piece);
  }
  return pieces.get(name);
}

// The slowest part of the first page is worked out while the other scripts load.
if (isLive && localStorage.getItem(TOKEN) && /^$|^#\/($|review)/.test(location.hash)) load("queue");

const sources = new Map(); // by name, the request that gave what is last known
const isOutdated = (name) => isLive && sources.get(name) !== pieces.get(name);

// For what is slow and not the point of a page: the last that is known, and a redraw when more is.
function later(name) {
  if (!onTheirWay.has(name)) {
    onTheirWay.add(name);
    const request = load(name);
    request.then((value) => {
      onTheirWay.delete(name);
      sources.set(name, request);
      if (value === lastKnown.get(name)) return;
      lastKnown.set(name, value);
      redraw();
    }, () => onTheirWay.delete(name));
  }
  return lastKnown.get(name);
}

// A page on the file system may not fetch, so each file is a script that calls `receive`.
function fromFile(name) {
  const file = `data/${name.replaceAll("/", "-")}.js`;
  return new Promise((resolve, reject) => {
    const onerror = () => reject(Object.assign(new Error(`${file} is missing.`), { fix: "Run `make dashboard`, and reload." }));
    const onload = ({ target }) => {
      target.remove();
      resolve(received.get(name));
    };
    document.head.append(h("script", { src: file, onload, onerror }));
  });
}

function receive(name, value) {
  received.set(name, value);
}

// Files from before and after a rebuild do not fit together.
async function forgetIfRebuilt() {
  const [before, now] = [await load("frame"), await fromFile("frame")];
  if (before.generated !== now.generated) pieces.clear();
}

const catalogs = new WeakMap();

// Of the static dashboard: every entry's type, title and status, by uid and in the order that the word index counts in.
async function catalog() {
  const titles = await load("titles");
  if (!catalogs.has(titles)) {
    const list = titles.rows.map(titleRow);
    catalogs.set(titles, { list, digits: titles.digits, byUid: new Map(list.map((entry) => [entry.uid, entry])) });
  }
  return catalogs.get(titles);
}

const titleRow = ([uid, type, title, status, proof, hasErrors]) => ({ uid, type, title, status, proof, hasErrors });

// An entry's page, its text, and the entries that they name. Null if there is none with that uid.
async function loadEntry(uid) {
  if (isLive) {
    const found = await load(`entry/${uid}`);
    return found && { ...found, byUid: new Map(found.rows.map((row) => [row[0], titleRow(row)])) };
  }
  const { byUid, digits } = await catalog(), shelf = uid.slice(0, digits);
  if (!byUid.has(uid)) return null;
  const [page, html] = (await Promise.all([load(`pages/${shelf}`), load(`bodies/${shelf}`)])).map((all) => all[uid]);
  return { page, html, byUid };
}
