// The filter, the heat map, one case's plots, and the table. Users' text only ever becomes text nodes.
"use strict";
const $ = (id) => document.getElementById(id);
const { tolerance, grids, cases } = JSON.parse($("data").textContent); // worst first
const byId = new Map(cases.map((c) => [c.id, c]));
const PAGE = 25, HEAT_ROWS = 48, DECADES = 8, FLOOR = 1e-17;
let visible = cases, page = 0, current = cases[0];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const size = (value) => (value === null ? "–" : value ? value.toExponential(1) : "0");
const short = (value) =>
  value && Math.abs(Math.log10(Math.abs(value))) > 3.5
    ? (+value.toPrecision(3)).toExponential()
    : String(+value.toPrecision(3));
const key = (attributes, text) => html("span", {}, html("i", attributes), text);
const breakable = (id) => id.split(/(?<=\/)/).flatMap((part) => [part, html("wbr", {})]);
const tone = (c) => (c.fails ? "bad" : c.differs ? "warn" : ["match", "faithful", "loose"].includes(c.verdict) ? "good" : "");
const verdict = (c) => c.verdict + (c.change && (c.differs || c.change !== "unchanged") ? `, ${c.change}` : "");
const kinds = (c) => ["all cases", ...(c.fails ? ["failing"] : []), c.verdict, ...(c.change ? [c.change] : [])];

// The filter

function applyFilter() {
  const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  // As for -k, alpha:0 must not pick alpha:0.5.
  const wanted = words.map((word) => (/:[^/]+$/.test(word) ? word + "/" : word));
  visible = cases.filter((c) => {
    const text = [c.id, c.verdict, ...c.causes, ""].join("/").toLowerCase();
    return kinds(c).includes($("kind").value) && wanted.every((word) => text.includes(word));
  });
  page = 0;
  if (visible.length && !visible.includes(current)) current = visible[0];
  drawHeatMap();
  drawCase();
  drawTable();
}

// The heat map

const ROWS = {
  "by setting": {
    heads: ["standardize", "α", "y ×"],
    of: ({ settings: s }) => [s.standardize.toUpperCase(), s.alpha, s.response_scale],
    order: (a, b) => b[0].localeCompare(a[0]) || a[1] - b[1] || a[2] - b[2],
  },
  "by fixture": { heads: ["fixture"], of: (c) => [c.fixture], order: (a, b) => a[0].localeCompare(b[0]) },
  "by family": { heads: ["family"], of: (c) => [c.settings.family], order: (a, b) => a[0].localeCompare(b[0]) },
};
const LIMITS = [tolerance / 1e3, tolerance, tolerance * 1e2, tolerance * 1e4];

// Cases differ in their lambdas, so a column is a decade below the case's largest. Lambda 0 is last.
const decades = grids.map((grid) =>
  grid.map((at) => (at > 0 && grid[0] > 0 ? Math.max(0, Math.min(DECADES, Math.round(Math.log10(grid[0] / at)))) : DECADES + 1)),
);

function heatRows(grouping) {
  const rows = new Map();
  for (const c of visible) {
    if (c.verdict === "unsupported") continue;
    const labels = grouping.of(c), name = labels.join("\n");
    if (!rows.has(name)) rows.set(name, { labels, cells: [], total: 0, fails: 0 });
    const row = rows.get(name);
    row.total++;
    row.fails += c.fails;
    c.diffs.forEach((found, i) => {
      const diff = found ?? Infinity, bin = decades[c.grid][i], held = row.cells[bin];
      // An equivalent or excused difference must not hide a real one, nor look like one.
      const rank = diff <= tolerance ? 1 : c.differs ? 2 : 0;
      if (!held || (rank - held.rank || diff - held.diff) > 0) row.cells[bin] = { c, diff, rank, at: grids[c.grid][i] };
    });
  }
  return [...rows.values()];
}

function heatCell(cell) {
  if (!cell) return html("i", {});
  const shade = cell.rank ? LIMITS.filter((limit) => cell.diff > limit).length : "excused";
  const title = `${size(cell.diff)} at lambda ${cell.at}\n${cell.c.id}`;
  return html("i", { class: `shade-${shade}`, title, "data-case": cell.c.id });
}

function drawHeatMap() {
  const grouping = ROWS[$("rows").value], all = heatRows(grouping);
  const rows = all.slice(0, HEAT_ROWS).sort((a, b) => grouping.order(a.labels, b.labels));
  const bins = [...Array(DECADES + 2).keys()].filter((bin) => rows.some((row) => row.cells[bin]));
  const strip = (tag, children) => html(tag, { class: "bin" }, html("div", {}, ...children));
  const step = $("heat").parentNode.clientWidth < 60 * bins.length ? 3 : 1;
  const tick = (bin, i) => html("span", {}, i % step ? "" : bin > DECADES ? "0" : bin ? `1e-${bin}` : "1");
  const line = (row, i) => {
    const first = rows[i - 1]?.labels[0] !== row.labels[0];
    return html(
      "tr",
      { class: first && i && row.labels.length > 1 ? "group" : "" },
      ...row.labels.map((text, j) => html("th", { scope: "row" }, j || first ? text : "")),
      strip("td", bins.map((bin) => heatCell(row.cells[bin]))),
      html("td", { class: `number ${row.fails ? "bad" : ""}` }, `${row.fails}/${row.total}`),
    );
  };
  const heads = grouping.heads.map((text) => html("th", {}, text));
  $("heat").replaceChildren(
    html("thead", {}, html("tr", {}, ...heads, strip("th", bins.map(tick)), html("th", { class: "number" }, "failing"))),
    html("tbody", {}, ...rows.map(line)),
  );
  const left = all.length - rows.length;
  $("heat-note").textContent =
    `Columns are lambda over the case's largest, down to 1e-${DECADES} or less. Click a cell for its worst case.` +
    (left ? ` Left out: ${left} rows no worse than these.` : "");
}

// One case

function linearScale(values, from, to) {
  const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  const half = high / 2 - low / 2; // halves cannot overflow
  return { low, high, at: (v) => (half ? from + ((v / 2 - low / 2) / half) * (to - from) : (from + to) / 2) };
}

function ticks({ low, high }, most, smallest = 0) {
  const rough = Math.max(high / most - low / most, smallest), power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((m) => m * power).find((s) => s >= rough);
  if (!step) return [low];
  return Array.from({ length: most + 1 }, (_, i) => (Math.ceil(low / step) + i) * step).filter((v) => v <= high);
}

// An empty plot of `values` against lambda, which falls from left to right on a log scale.
function axes(target, height, lambdas, values, label, smallestStep) {
  const width = target.clientWidth, left = 52, right = width - 16, bottom = height - 22;
  const logs = lambdas.filter((at) => at > 0).map(Math.log10);
  const zero = logs.length < lambdas.length, x = linearScale(logs.length ? logs : [0], right - 45 * zero, left + 6);
  const y = linearScale(values, bottom - 4, 8);
  const across = (at) => (at > 0 ? x.at(Math.log10(at)) : right);
  const whole = ticks(x, width > 400 ? 6 : 4, 1).map((power) => 10 ** power);
  const marks = [...(logs.length ? (whole.length > 1 ? whole : [10 ** x.low, 10 ** x.high]) : []), ...(zero ? [0] : [])];
  const plot = svg(
    "svg",
    { width, height, role: "img", "aria-label": target.previousSibling.textContent },
    svg("text", { x: 0, y: height - 6 }, "λ"),
    ...ticks(y, Math.floor(height / 30), smallestStep).flatMap((v) => [
      svg("line", { x1: left, x2: right, y1: y.at(v), y2: y.at(v) }),
      svg("text", { x: left - 6, y: y.at(v) + 4, "text-anchor": "end" }, label(v)),
    ]),
    ...marks.map((at) => svg("text", { x: across(at), y: height - 6, "text-anchor": "middle" }, short(at))),
  );
  target.append(plot);
  const line = (series, kind) =>
    svg("polyline", { class: kind, points: series.map((v, i) => [across(lambdas[i]), y.at(v)]).join(" ") });
  const dots = (series, r, title) =>
    series.map((v, i) => svg("circle", { cx: across(lambdas[i]), cy: y.at(v), r }, svg("title", {}, title(i))));
  return { plot, left, right, y, line, dots };
}

function drawPaths(c, lambdas) {
  // The intercept has other units, and would flatten every other path.
  const slopes = c.paths.filter(([term]) => !term.includes("(Intercept)"));
  const paths = slopes.length ? slopes : c.paths;
  if (!paths.length) return $("paths").append(html("p", { class: "muted" }, "Not kept for this case. Run it alone to see them."));
  const { plot, line, dots } = axes($("paths"), 220, lambdas, paths.flatMap(([, a, b]) => [...a, ...b]), short);
  paths.forEach(([term, ours, theirs], i) => {
    const colour = `color-mix(in srgb, var(--series-${i % 6}), var(--ink) ${i % 12 < 6 ? 0 : 50}%)`;
    const title = (j) => `${term} at lambda ${lambdas[j]}: candidate ${ours[j]}, glmnet ${theirs[j]}`;
    const single = lambdas.length === 1 ? [svg("g", { class: "glmnet" }, ...dots(theirs, 6, title))] : [];
    plot.append(svg("g", { style: `color: ${colour}` }, ...single, line(theirs, "glmnet"), line(ours, "candidate"), ...dots(ours, 2.2, title)));
    $("terms").append(key({ style: `background: ${colour}` }, term));
  });
}

function drawDifferences(c, lambdas) {
  const logs = c.diffs.map((diff) => Math.log10(Math.max(diff ?? Number.MAX_VALUE, FLOOR)));
  const limit = Math.log10(Math.max(tolerance, FLOOR));
  const { plot, left, right, y, line, dots } = axes($("differences"), 150, lambdas, [...logs, limit - 1, limit + 3], (v) => `1e${v}`, 1);
  plot.append(
    svg("line", { class: "tolerance", x1: left, x2: right, y1: y.at(limit), y2: y.at(limit) }),
    svg("text", { class: "tolerance", x: right, y: y.at(limit) + (logs.at(-1) > limit ? 13 : -4), "text-anchor": "end" }, "tolerance"),
    svg("g", {}, line(logs, ""), ...dots(logs, 2.6, (i) => `${size(c.diffs[i])} at lambda ${lambdas[i]}`)),
  );
}

function drawCase() {
  const c = current, lambdas = grids[c.grid];
  const certificate = `KKT residual: candidate ${size(c.kkt[0])}, glmnet ${size(c.kkt[1])}`;
  $("case-id").replaceChildren(...breakable(c.id));
  $("case-text").replaceChildren(
    html("p", {}, html("b", { class: tone(c) }, [verdict(c), ...c.causes].join(" · ")), html("br", {}), c.text),
    ...[...c.notes, ...(c.kkt[0] === null ? [] : [certificate])].map((note) => html("div", { class: "muted" }, note)),
  );
  $("case-rerun").textContent = c.rerun;
  $("case-rerun").hidden = !c.rerun;
  for (const id of ["paths", "terms", "differences"]) {
    $(id).replaceChildren();
    $(id).parentNode.hidden = !lambdas.length;
  }
  if (!lambdas.length) return;
  drawPaths(c, lambdas);
  drawDifferences(c, lambdas);
}

// The table

function drawTable() {
  const from = page * PAGE, rows = visible.slice(from, from + PAGE);
  const row = (c) =>
    html(
      "tr",
      {},
      html("td", {}, html("button", { class: "link", "data-case": c.id }, ...breakable(c.id))),
      html("td", { class: tone(c) }, verdict(c)),
      html("td", {}, c.causes.join(", ")),
      html("td", { class: "number" }, size(c.diff)),
    );
  $("cases").tBodies[0].replaceChildren(...rows.map(row));
  $("showing").textContent = rows.length
    ? `Cases ${from + 1}–${from + rows.length} of ${visible.length.toLocaleString("en")}, worst first`
    : "No case matches the filter";
  $("previous").disabled = !page;
  $("next").disabled = from + PAGE >= visible.length;
}

function start() {
  $("explorer").hidden = false;
  $("kind").append(...[...new Set(cases.flatMap(kinds))].map((kind) => new Option(kind)));
  $("rows").append(...Object.keys(ROWS).map((name) => new Option(name)));
  $("legend").append(
    ...LIMITS.map((limit, i) => key({ class: `shade-${i}` }, `≤ ${(+limit.toPrecision(2)).toExponential()}`)),
    key({ class: "shade-4" }, "more"),
    key({ class: "shade-excused" }, "beyond tolerance, but passes"),
  );
  $("search").oninput = $("kind").onchange = applyFilter;
  $("rows").onchange = drawHeatMap;
  $("previous").onclick = () => { page--; drawTable(); };
  $("next").onclick = () => { page++; drawTable(); };
  let width = innerWidth;
  onresize = () => {
    if (width === innerWidth) return; // a phone changes its height as it scrolls
    width = innerWidth;
    drawHeatMap();
    drawCase();
  };
  document.onclick = (event) => {
    const chosen = byId.get(event.target.dataset?.case);
    if (!chosen) return;
    current = chosen;
    drawCase();
    $("case").scrollIntoView({ block: "nearest" });
  };
  applyFilter();
}

if (cases.length) start();
