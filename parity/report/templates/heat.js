// The heat map: a row for each group of cases, and a column for each part of the lambda path.
const HEAT_ROWS = 48, STEPS = 8, ZERO = STEPS, OTHER = STEPS + 1, SHADES = 5;
const byName = (a, b) => a[0].localeCompare(b[0]);
const GROUPINGS = {
  setting: {
    heads: ["alpha", "y ×"],
    section: (c) => `standardize ${c.settings.standardize.toUpperCase()}`,
    of: ({ settings }) => [settings.alpha, settings.response_scale],
    order: (a, b) => a[0] - b[0] || a[1] - b[1],
  },
  family: { heads: ["family"], of: (c) => [c.settings.family], order: byName },
  fixture: { heads: ["fixture"], of: (c) => [c.fixture], order: byName },
};

// Cases differ in their lambdas, so a column is a place in the case's own list.
const columnsOf = data.grids.map((grid) => {
  const last = grid.filter((at) => at > 0).length - 1;
  return grid.map((at, i) => (at > 0 ? Math.min(STEPS - 1, Math.round((STEPS - 1) * (last ? i / last : 0.5))) : ZERO));
});

function grouped(cases, grouping) {
  const rows = new Map();
  for (const c of cases.filter((c) => c.verdict !== "unsupported")) {
    const section = grouping.section?.(c) ?? "", labels = grouping.of(c), name = [section, ...labels].join("\n");
    if (!rows.has(name)) rows.set(name, { section, labels, cases: [] });
    rows.get(name).cases.push(c);
  }
  return [...rows.values()].map((row) => ({ ...row, failing: row.cases.filter((c) => c.fails).length }));
}

// The grouping that best parts the failing cases from the rest, by Gini impurity; or else the first.
function clearestGrouping(cases) {
  const impurity = (name) =>
    grouped(cases, GROUPINGS[name]).reduce((sum, row) => sum + row.failing * (1 - row.failing / row.cases.length), 0);
  return Object.keys(GROUPINGS).reduce((best, name) => (impurity(name) < 0.9 * impurity(best) ? name : best));
}

// The worst in each column. A failure outranks an accepted difference, which outranks agreement.
function worstCells(cases) {
  const cells = [];
  const offer = (column, c, diff, at) => {
    const rank = diff <= data.tolerance ? 0 : c.fails ? 2 : 1, held = cells[column];
    if (!held || (rank - held.rank || diff - held.diff) > 0) cells[column] = { c, diff, rank, at };
  };
  for (const c of cases) {
    c.diffs.forEach((diff, i) => offer(columnsOf[c.grid][i], c, diff ?? Number.MAX_VALUE, i));
    if (c.beyond) offer(OTHER, c, Infinity);
  }
  return cells;
}

// The upper limit of each shade. They are quantiles, so that any run uses the whole range of colour.
function shadeLimits(rows) {
  const sizes = rows.flatMap((row) => row.cells.filter((cell, column) => cell.rank === 2 && column !== OTHER)).map((cell) => cell.diff);
  sizes.sort((a, b) => a - b);
  const quantiles = sizes.length ? Array.from({ length: SHADES }, (_, i) => sizes[Math.ceil(((i + 1) * sizes.length) / SHADES) - 1]) : [];
  return distinct(quantiles.map((limit) => +limit.toPrecision(2)));
}

function drawHeatMap(cases, grouping, choose) {
  const all = grouped(cases, grouping), rows = all.slice(0, HEAT_ROWS).map((row) => ({ ...row, cells: worstCells(row.cases) }));
  rows.sort((a, b) => b.section.localeCompare(a.section) || grouping.order(a.labels, b.labels));
  const columns = [...Array(OTHER + 1).keys()].filter((column) => rows.some((row) => row.cells[column]));
  const limits = shadeLimits(rows), shade = (i) => `fails-${SHADES - limits.length + i}`, used = new Set();
  const cell = (found, column) => {
    if (!found) return html("td", {});
    const { c, diff, rank, at } = found, other = column === OTHER;
    const kind = rank < 2 ? ["agrees", "accepted"][rank] : other ? "other" : shade(limits.filter((limit) => +diff.toPrecision(2) > limit).length);
    const title = `${other ? c.text : `${short(diff, 2)} at lambda ${data.grids[c.grid][at]}`}\n${c.id}`;
    used.add(kind);
    return html("td", { class: `cell ${kind}`, title, "data-case": c.id, onclick: () => choose(c, at) }, other && "✕");
  };
  const width = grouping.heads.length + columns.length + 1;
  const line = (row, i) => [
    row.section && row.section !== rows[i - 1]?.section && html("tr", {}, html("th", { class: "section", colspan: width }, row.section)),
    html(
      "tr",
      {},
      ...row.labels.map((text) => html("th", { scope: "row", title: text }, text)),
      ...columns.map((column) => cell(row.cells[column], column)),
      html("td", { class: "number" }, html("button", { class: `link ${row.failing ? "bad" : ""}`, onclick: () => choose(row.cases[0]) }, `${row.failing}/${row.cases.length}`)),
    ),
  ];
  const steps = columns.filter((column) => column < STEPS).length, head = (text, span = 1) => html("th", { scope: "col", colspan: span, class: "middle" }, text);
  $("heat").replaceChildren(
    html(
      "thead",
      {},
      html(
        "tr",
        {},
        ...grouping.heads.map((text) => html("th", { scope: "col" }, text)),
        steps && head(steps > 1 ? "large λ → small λ" : "λ", steps),
        columns.includes(ZERO) && head("λ=0"),
        columns.includes(OTHER) && head("other"),
        html("th", { class: "number" }, "failing"),
      ),
    ),
    html("tbody", {}, ...rows.flatMap(line)),
  );
  const keys = [
    ["agrees", `within ${short(data.tolerance)}`],
    ["accepted", "differs, and is accepted"],
    ...limits.map((limit, i) => [shade(i), `${i ? "" : "fails, "}up to ${short(limit, 2)}`]),
    ["other", "fails otherwise: an error, or not in a coefficient"],
  ];
  $("shades").replaceChildren(...keys.filter(([kind]) => used.has(kind)).map(([kind, label]) => html("span", {}, html("i", { class: kind }), label)));
  $("heat-note").textContent = all.length > rows.length ? `Left out: ${count(all.length - rows.length, "row")} no worse than these.` : "";
  $("map").hidden = !rows.length;
}
