// Search and browse. Words are split and placed as in tools/formats/word_index.py.
"use strict";

const WORD_PARTS = 64, LONGEST_WORD = 32, RESULTS = 100;
const UNSPACED = /[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]/g;

function wordsOf(text) {
  const folded = text.replace(UNSPACED, " $& ").normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return folded.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

async function holders(word) {
  const letters = [...word], start = letters.slice(0, LONGEST_WORD).join("");
  const part = letters.slice(0, 2).reduce((sum, letter, at) => sum + letter.codePointAt(0) * 31 ** at, 0) % WORD_PARTS;
  const isMatch = (other) => (letters.length > 1 ? other.startsWith(start) : other === start);
  return new Set((await load(`words-${part}`)).filter(([other]) => isMatch(other)).flatMap(([, numbers]) => numbers));
}

async function matches(query) {
  const { list } = await titles(), words = wordsOf(query);
  if (query && !words.length) return list.filter((entry) => entry.title.includes(query));
  const sets = await Promise.all(words.map(holders));
  const hasUid = (entry) => query.length >= 4 && entry.uid.startsWith(query.toLowerCase());
  const found = list.filter((entry, at) => hasUid(entry) || sets.every((set) => set.has(at)));
  const score = (entry) => {
    const title = words.length ? wordsOf(entry.title) : [];
    const inTitle = words.filter((word) => title.some((own) => own.startsWith(word))).length;
    const isRecord = ["receipt", "activation", "pipeline-gate", "subsystem-hub"].includes(entry.type);
    return 100 * hasUid(entry) + 2 * inTitle - isRecord;
  };
  const order = new Intl.Collator("en").compare;
  return found.map((entry) => [score(entry), entry])
    .sort(([one, a], [other, b]) => other - one || order(a.title, b.title)).map(([, entry]) => entry);
}

pages.search = async (summary, query = "", type = "", most = RESULTS) => {
  const found = await matches(query.trim()), kinds = new Map();
  for (const entry of found) kinds.set(entry.type, (kinds.get(entry.type) ?? 0) + 1);
  const address = (...parts) => `#/search/${[query, ...parts].map(encodeURIComponent).join("/")}`;
  const chosen = found.filter((entry) => !type || entry.type === type), limit = Number(most) || RESULTS;
  const filters = [...kinds].sort((one, other) => other[1] - one[1])
    .map(([kind, many]) => [[kind, h("span.count", number(many))], address(kind), kind === type]);
  return [
    heading(query ? `Search for “${query}”` : "Entries", count(chosen.length, "entry", "entries")),
    found.length ? tabs("Types", [["All", address(), !type], ...filters]) : empty("Nothing has all of those words", "Try fewer, or just the start of one."),
    chosen.length && entryRows(chosen.slice(0, limit)),
    chosen.length > limit && h("p.more", h("a", { href: address(type, limit * 3), id: "more" }, "Show more")),
  ];
};
