// Search and browse. Words are folded as in tools/formats/search_text.py, and placed as in word_index.py.
"use strict";

const WORD_PARTS = 64, LONGEST_WORD = 32, RESULTS = 100, PASSAGES = 20;
const COMMON_TYPES = ["task", "note", "decision", "project", "document", "knowledge"];
const UNSPACED = /[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]/g;
const UNTYPED = /[\xad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed]/g;
const TYPED_AS = {
  ł: "l", ø: "o", đ: "d", ð: "d", ħ: "h", ŧ: "t", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th", ς: "σ",
  "\u0671": "\u0627", "\u0629": "\u0647", "\u06a9": "\u0643", "\u0649": "\u064a", "\u06cc": "\u064a",
};

function foldedCharacter(character) {
  const apart = /[\p{L}\p{N}]/u.test(character) ? character.normalize("NFKD").toLowerCase() : character;
  const typed = [...apart.replace(UNTYPED, "")].map((each) => TYPED_AS[each] ?? each).join("");
  return typed.normalize("NFC").replace(UNSPACED, "\u200b$&\u200b");
}

function folded(text) {
  return text.normalize("NFC").replace(/[^\0-\x7f]/gu, foldedCharacter).toLowerCase();
}

function wordsOf(text) {
  return folded(text).match(/[\p{L}\p{N}]+/gu) ?? [];
}

async function holders(word) {
  const letters = [...word], start = letters.slice(0, LONGEST_WORD).join("");
  const part = letters.slice(0, 2).reduce((sum, letter, at) => sum + letter.codePointAt(0) * 31 ** at, 0) % WORD_PARTS;
  const isMatch = (other) => (letters.length > 1 ? other.startsWith(start) : other === start);
  return new Set((await load(`words/${part}`)).filter(([other]) => isMatch(other)).flatMap(([, numbers]) => numbers));
}

async function indexedMatches(query) {
  const { list } = await catalog(), words = wordsOf(query);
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

function liveMatches(query, type, limit, where = []) {
  // Each word may be the start of one, as in the static pages.
  const words = query.includes('"') ? [query] : query.split(/\s+/).map((word) => (/[\p{L}\p{N}]{2}$/u.test(word) ? `${word}*` : word));
  return tool("query", { words, type: type ? [type] : [], where: ["area=vault", ...where], limit });
}

// A page of entries, how many there are, and the types by which to narrow them, with their counts where those are known.
async function entriesWith(query, type, limit) {
  if (isLive) {
    const named = /^[0-9a-f]{4,8}$/i.test(query) && await tool("show", { uid: query, limit: 0 }).catch(() => null);
    const { entries, total } = await liveMatches(query, type, limit), kinds = COMMON_TYPES.map((kind) => [kind]);
    return named ? { entries: [named, ...entries.filter(({ uid }) => uid !== named.uid)], total: Math.max(total, 1), kinds } : { entries, total, kinds };
  }
  const found = await indexedMatches(query), chosen = found.filter((entry) => !type || entry.type === type);
  const kinds = [...Map.groupBy(found, (entry) => entry.type)].map(([kind, all]) => [kind, all.length]).sort((one, other) => other[1] - one[1]);
  return { entries: chosen.slice(0, limit), total: chosen.length, kinds };
}

async function passagesWith(query) {
  if (isLive) return load(`passages/${query}`);
  const words = wordsOf(query), holdsAll = (own) => words.every((word) => own.some((each) => each.startsWith(word)));
  return words.length ? (await load("passages")).filter((passage) => holdsAll(wordsOf(passage.text))).slice(0, PASSAGES) : [];
}

function passageRows(passages) {
  const address = ({ kind, within }) => `#/${kind === "memory" ? "memory" : "thread"}/${encodeURIComponent(within)}`;
  return h("ul.rows.passages", passages.map((passage) => h("li", { key: passage.id }, h("a", { href: address(passage) },
    h("span.kind", passage.kind), h("span.text", clipped(passage.text, 240)), h("small", passage.kind === "memory" ? passage.within : passage.by)))));
}

pages.search = async (frame, typed = "", type = "", most = RESULTS) => {
  const query = typed.trim(), limit = Number(most) || RESULTS;
  const [{ entries, total, kinds }, passages] = await Promise.all([entriesWith(query, type, limit), query && !type ? passagesWith(query) : []]);
  const address = (...parts) => `#/search/${[typed, ...parts].map(encodeURIComponent).join("/")}`;
  const filters = kinds.map(([kind, many]) => [many ? counted(kind, many) : kind, address(kind), kind === type]);
  return [
    heading(query ? `Search for “${typed}”` : "Entries", count(total, "entry", "entries")),
    (total || type) && tabs("Types", [["All", address(), !type], ...filters]),
    total ? entryRows(entries) : !passages.length && empty("Nothing has all of those words", "Try fewer, or just the start of one."),
    total > limit && h("p.more", h("a", { href: address(type, limit * 3), id: "more", "data-stays": true }, "Show more")),
    passages.length && section("Messages and memories", passageRows(passages)),
  ];
};
