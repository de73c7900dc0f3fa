// The two drawings: an entry among its neighbours, and steps that follow one another.
"use strict";

const BOX = { width: 204, height: 48 };

function box(x, y, { title, note, tone, href, onclick }) {
  const shape = svg(`g.box.${tone}`, { transform: `translate(${x} ${y})` },
    svg("title", `${title} (${note})`),
    svg("rect", { ...BOX, rx: 9 }),
    svg("text", { x: 12, y: 20 }, clipped(title, 26)),
    svg("text.note", { x: 12, y: 37 }, clipped(note, 32)));
  return href ? svg("a", { href, onclick }, shape) : shape;
}

function drawing(label, width, height, ...parts) {
  const size = { viewBox: `-2 -2 ${width + 4} ${height + 4}`, style: `max-width: ${width + 4}px; min-width: ${Math.round(width * 0.72)}px` };
  return h("div.drawing", svg("svg", { ...size, role: "group", "aria-label": label }, parts));
}

function neighbourhood(entry, page, byUid) {
  const MOST = 8, GAP = 56, STEP = 58;
  const side = (edges) => {
    const relations = new Map();
    for (const [relation, uid] of edges.filter(([, other]) => byUid.has(other))) {
      relations.set(uid, [...(relations.get(uid) ?? []), relation.replaceAll("_", " ")]);
    }
    return [...relations];
  };
  const sides = [side(page.arriving), side(page.leaving)], [left, right] = sides.map((all) => all.slice(0, MOST));
  if (!left.length && !right.length) return null;
  const height = Math.max(left.length, right.length) * STEP - (STEP - BOX.height);
  const column = BOX.width + GAP, centre = left.length ? column : 0, middle = height / 2;
  const wing = (neighbours, x, isLeft) => neighbours.map(([uid, relations], at) => {
    const y = middle + (at - (neighbours.length - 1) / 2) * STEP;
    const [x1, y1, y2] = isLeft ? [BOX.width, y, middle] : [centre + BOX.width, middle, y];
    const other = byUid.get(uid);
    return [
      svg("path.edge", { d: `M${x1} ${y1} c${GAP / 2} 0 ${GAP / 2} ${y2 - y1} ${GAP} ${y2 - y1} m-6 -4 l6 4 l-6 4` }),
      box(x, y - BOX.height / 2, { title: other.title, note: `${other.type} · ${relations.join(", ")}`, tone: "plain", href: entryAddress(uid) }),
    ];
  });
  const picture = drawing("Entries that point here, and entries that this points to",
    centre + BOX.width + (right.length ? column : 0), height,
    wing(left, 0, true), wing(right, centre + column, false),
    box(centre, middle - BOX.height / 2, { title: entry.title, note: entry.type, tone: "live" }));
  return [picture, sides.some((all) => all.length > MOST) && h("p.more", `Only the first ${MOST} on each side are drawn.`)];
}

// Boxes in rows, each below all that lead to it. `nodes` have an `id` and what `box` takes, and `links` are [from, to].
function layered(label, nodes, links) {
  const GAP = 16, STEP = 70;
  const depths = new Map();
  const depthOf = (id) => {
    if (!depths.has(id)) {
      const before = links.filter(([, to]) => to === id).map(([from]) => depthOf(from) + 1);
      depths.set(id, Math.max(0, ...before));
    }
    return depths.get(id);
  };
  const rows = [];
  for (const node of nodes) (rows[depthOf(node.id)] ??= []).push(node);
  const span = (row) => row.length * (BOX.width + GAP) - GAP;
  const passesRows = links.some(([from, to]) => depthOf(to) - depthOf(from) > 1);
  const width = Math.max(...rows.map(span)) + (passesRows ? 80 : 0);
  const places = new Map(rows.flatMap((row, depth) => row.map((node, at) => (
    [node.id, [(width - span(row)) / 2 + at * (BOX.width + GAP), depth * STEP]]))));
  const edges = links.map(([from, to]) => {
    const [[x1, y1], [x2, y2]] = [places.get(from), places.get(to)];
    const half = BOX.width / 2, drop = STEP - BOX.height, mid = BOX.height / 2;
    // An edge that passes rows goes round the side, where no box can hide it.
    const d = y2 - y1 > STEP
      ? `M${x1} ${y1 + mid} C0 ${y1 + mid} 0 ${y2 + mid} ${x2} ${y2 + mid}`
      : `M${x1 + half} ${y1 + BOX.height} c0 ${drop * 0.7} ${x2 - x1} 0 ${x2 - x1} ${drop} m-4 -6 l4 6 l4 -6`;
    return svg("path.edge", { d });
  });
  const boxes = nodes.map((node) => box(...places.get(node.id), node));
  return drawing(label, width, rows.length * STEP - (STEP - BOX.height), edges, boxes);
}

function pipelineDiagram(run) {
  const nodes = run.steps.map((step) => ({
    id: step.id,
    title: step.id,
    note: step.by ? step.label : `${step.kind}, ${step.label}`,
    tone: ["waiting", "cancelled"].includes(step.standing) ? "idle" : toneOf(step.standing),
    href: step.entry && entryAddress(step.entry),
  }));
  return layered(`The steps of ${run.title}`, nodes, run.edges);
}
