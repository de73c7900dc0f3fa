// A task's changes, file by file, with remarks on lines.
"use strict";

const LINES_AT_ONCE = 500, FILES_AT_ONCE = 100, LONGEST_LINE = 2_000;
const SIGNS = { "+": "added", "-": "removed", " ": "same" };

const isSplit = () => localStorage.getItem("tropo-diff") === "split" && innerWidth > 760;
const remarksOn = (uid) => drafts.get(`remarks ${uid}`) ?? [];

function toggleSplit() {
  localStorage.setItem("tropo-diff", isSplit() ? "unified" : "split");
  redraw();
}

// `review` is {uid, flags, mayRemark}. What is drawn stays as it is until the diff or its flags change.
function diffView({ digest, files }, review) {
  const key = ["diff", review.uid, digest, isSplit(), review.mayRemark, review.flags.map(({ id }) => id)].join(" ");
  const box = h("div.files", { key, kept: true });
  if (document.querySelector(".files")?.dataset.key !== key) inPortions(box, files, FILES_AT_ONCE, "file", (file) => fileView(file, review));
  return box;
}

// Drawing tens of thousands of lines at once would freeze the page.
function inPortions(parent, items, size, noun, draw, start = 0) {
  parent.append(...items.slice(start, start + size).map(draw));
  const left = items.length - start - size;
  if (left <= 0) return;
  parent.append(button(".onward", `Show ${number(Math.min(left, size))} more, of ${count(left, noun)} left`, ({ currentTarget }) => {
    currentTarget.remove();
    inPortions(parent, items, size, noun, draw, start + size);
  }));
}

function fileView(file, review) {
  const fill = () => {
    if (box.open && box.childElementCount === 1) box.append(...fileBody(file, review));
  };
  const box = h("details.file", { open: !file.folded, ontoggle: fill, "data-path": file.path },
    h("summary", h("code", file.path.replace(/\p{C}/gu, "\ufffd")), file.facts.map((fact) => badge("plain", fact)), file.folded && badge("warning", `folded: ${file.folded}`), tally(file)));
  fill();
  return box;
}

const tally = ({ added, removed }) => h("span.tally", added && h("ins", `+${number(added)}`), removed && h("del", `−${number(removed)}`));

function fileBody(file, review) {
  const lines = h(isSplit() ? "div.lines.two" : "div.lines");
  const rows = isSplit() ? sideBySide(file.lines) : file.lines.map((line) => [line]);
  inPortions(lines, rows, LINES_AT_ONCE, "line", (row) => rowView(row, file.path, review));
  const picture = (address, label) => address && h("figure", h("img", { src: address, alt: `${file.path}, ${label}` }), h("figcaption", capital(label)));
  return [
    file.pictures && h("div.pictures", picture(file.pictures[0], "before"), picture(file.pictures[1], "after")),
    lines,
    file.html && h("details.preview", { open: file.facts.includes("new") }, h("summary", "As it reads"), rendered("div.prose", file.html)),
  ].filter(Boolean);
}

// Rows of [left, right], with each removed line beside the one that took its place.
function sideBySide(lines) {
  const rows = [];
  let unpaired = 0;
  for (const line of lines) {
    if (line[0] === "+" && unpaired < rows.length) rows[unpaired++][1] = line;
    else if (line[0] === "@" && line[3].startsWith("\\")) rows.at(-1).note = line; // "No newline", which must not part a pair
    else if (line[0] === "-") rows.push([line, null]);
    else unpaired = rows.push(line[0] === "@" ? [line] : [line[0] === "+" ? null : line, line]);
  }
  return rows.flatMap((row) => (row.note ? [row, [row.note]] : [row]));
}

function rowView(row, path, review) {
  if (row[0]?.[0] === "@") return h("div.hunk", row[0][3]);
  const shown = row.filter(Boolean), isAt = (place) => shown.some((line) => sameLine(place, path, line));
  return h("div.row",
    row.map((line, side) => (line ? lineView(line, row.length === 1 ? [0, 1] : [side], path, review) : h("div.line.absent"))),
    review.flags.filter(({ path, line }) => isAt({ path, line, isOld: false })).map((flag) => h("p.flagged", { "data-line": flag.line }, h("strong", flag.id), " ", ticked(flag.message))),
    remarksOn(review.uid).filter(isAt).map((remark) => remarkView(review.uid, remark)));
}

const textOf = (text) => (typeof text === "string" ? text : text.map(([, piece]) => piece).join(""));
const placeOf = (path, [sign, old, now, text]) => ({ path, line: sign === "-" ? old : now, isOld: sign === "-", code: textOf(text) });

// Remarks on lines that a later hand-in no longer has. They are still sent, unless they are removed.
function strayRemarks({ digest, files }, uid) {
  const isPlaced = (remark) => files.find((file) => file.path === remark.path)?.lines.some((line) => sameLine(remark, remark.path, line));
  return remarksOn(uid).filter((remark) => !isPlaced(remark)).map((remark) => h("div.alert.warn", { key: `${digest} ${remark.path} ${remark.line}`, kept: true },
    "This was about ", h("code", `${remark.path}:${remark.line}`), ", which has changed since.", remarkView(uid, remark)));
}

function sameLine(place, path, line) {
  const own = placeOf(path, line);
  return place.path === own.path && place.line === own.line && place.isOld === own.isOld && (place.code ?? own.code) === own.code;
}

function lineView(line, sides, path, review) {
  const [sign, old, now, text] = line, place = placeOf(path, line);
  const numbers = sides.map((side) => h("span", String([old, now][side] || "")));
  const onclick = ({ currentTarget }) => openRemark(currentTarget.closest(".row"), review.uid, place);
  const label = `Remark on ${place.isOld ? "removed " : ""}line ${place.line} of ${path}`;
  return h(`div.line.${SIGNS[sign]}`,
    review.mayRemark ? h("button.numbers", { type: "button", onclick, "aria-label": label }, numbers) : h("span.numbers", numbers),
    h("span.sign", sign), h("code", typeof text === "string" ? plainLine(text) : text.map(([kind, piece]) => (kind ? h(`span.${kind}`, piece) : piece))));
}

function plainLine(text) {
  if (text.length <= LONGEST_LINE) return text;
  const showRest = ({ currentTarget }) => currentTarget.replaceWith(text.slice(LONGEST_LINE));
  return [text.slice(0, LONGEST_LINE), button("", `${number(text.length - LONGEST_LINE)} more characters`, showRest)];
}

function openRemark(row, uid, place) {
  const drawn = row.querySelector(`.remark[data-old="${place.isOld}"]`) ?? row.appendChild(remarkView(uid, { ...place, text: "" }));
  drawn.querySelector("textarea").focus();
}

// It is saved as it is typed, and sent with the reason when the work goes back.
function remarkView(uid, remark) {
  const save = (text) => {
    const others = remarksOn(uid).filter(({ path, line, isOld }) => path !== remark.path || line !== remark.line || isOld !== remark.isOld);
    drafts.set(`remarks ${uid}`, text.trim() ? [...others, { ...remark, text }] : others);
    if (!text.trim() || !remark.text.trim()) redraw();
    remark = { ...remark, text };
  };
  const onkeydown = (event) => {
    if (event.key === "Escape" || (event.key === "Enter" && (event.ctrlKey || event.metaKey))) event.target.blur();
  };
  const field = h("textarea", { rows: 2, "aria-label": `Remark on line ${remark.line}`, placeholder: "What should change here?", oninput: () => save(field.value), onkeydown }, remark.text);
  const box = h("div.remark", { "data-old": String(remark.isOld) }, field, button(".quiet", "Remove", () => {
    save("");
    box.remove();
  }));
  return box;
}

function showLine(path, line) {
  const file = [...document.querySelectorAll(".file")].find((each) => each.dataset.path === path);
  const flagged = () => file?.querySelector(`.flagged[data-line="${Number(line)}"]`);
  for (let portions = 0; line && portions < 20 && !flagged(); portions++) file?.querySelector(".onward")?.click();
  (flagged() ?? file?.querySelector("summary"))?.scrollIntoView({ block: "center" });
}
