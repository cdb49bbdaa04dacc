// The view, which lives in the address so that it survives a reload, a link and Back; and the list.
const PAGE = 10;
const KINDS = { "all cases": () => true, failing: (c) => c.fails };
for (const name of distinct(data.cases.flatMap((c) => [c.verdict, c.change]).filter(Boolean)))
  KINDS[name] = (c) => c.verdict === name || c.change === name;

const view = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
const among = (options, name, otherwise) => (Object.hasOwn(options, name) ? name : otherwise);
let drawn, typing = false;

// A new step in the history, or with `replace` a change to the present one.
function change(parts, replace = false) {
  const kept = Object.entries({ ...view(), ...parts }).filter(([, value]) => (value ?? "") !== "");
  const hash = `#${new URLSearchParams(kept).toString().replaceAll("%2F", "/").replaceAll("%3A", ":") || "all"}`;
  if (replace) location.replace(hash);
  else location.assign(hash);
  typing = false;
  draw();
}

function choose(c, at) {
  change({ case: c.id, at, term: "", page: "" });
  showCase();
}

function showCase() {
  const { top } = $("case").getBoundingClientRect();
  $("case-id").focus({ preventScroll: true });
  if (top < 0 || top > innerHeight / 2) $("case").scrollIntoView();
}

function drawList(cases, current, asked) {
  const pages = Math.ceil(cases.length / PAGE), own = Math.floor(Math.max(cases.indexOf(current), 0) / PAGE) + 1;
  const page = Number.isInteger(+asked) && asked >= 1 && asked <= pages ? +asked : own;
  const from = (page - 1) * PAGE, shown = cases.slice(from, from + PAGE);
  const item = (c) =>
    html(
      "li",
      { "aria-current": c === current && "true" },
      html("button", { class: "link", onclick: () => choose(c) }, ...breakable(c.id)),
      html("p", {}, html("span", { class: tone(c) }, verdict(c)), html("span", { class: "number" }, c.size)),
      c.reason && html("p", { class: "muted" }, c.reason),
    );
  $("cases").replaceChildren(...shown.map(item));
  $("showing").textContent = shown.length
    ? `Cases ${from + 1}–${from + shown.length} of ${cases.length.toLocaleString("en")}, worst first`
    : "No case matches the filter";
  for (const [id, to] of [["previous", page - 1], ["next", page + 1]]) {
    $(id).hidden = pages < 2;
    $(id).disabled = to < 1 || to > pages;
    $(id).onclick = () => change({ page: to }, true);
  }
}

function draw() {
  const wanted = view(), query = wanted.filter ?? "", kind = among(KINDS, wanted.show, "all cases");
  const cases = filtered(query).filter(KINDS[kind]), rows = among(GROUPINGS, wanted.rows, null) ?? clearestGrouping(cases);
  const current = wanted.case ? cases.find((c) => c.id === wanted.case) : cases[0];
  drawn = location.hash;
  if ($("search").value !== query) $("search").value = query;
  $("kind").value = kind;
  $("rows").value = rows;
  setText("no-case", current || !wanted.case ? "" : `The address names a case that is not among these: ${wanted.case}`);
  drawHeatMap(cases, GROUPINGS[rows], choose);
  drawList(cases, current, wanted.page);
  drawCase(current, wanted, (parts) => change(parts, true));
}

function start() {
  const afresh = { case: "", at: "", term: "", page: "" };
  $("explorer").hidden = false;
  $("kind").append(...Object.keys(KINDS).map((kind) => new Option(kind)));
  $("rows").append(...Object.keys(GROUPINGS).map((name) => new Option(`by ${name}`, name)));
  $("search").oninput = () => {
    change({ ...afresh, filter: $("search").value }, typing); // one step for all that is typed at a time
    typing = true;
  };
  $("kind").onchange = () => change({ ...afresh, show: $("kind").value });
  $("rows").onchange = () => change({ rows: $("rows").value }, true);
  $("term").onchange = () => change({ term: $("term").value }, true);
  $("lambda").onchange = () => change({ at: $("lambda").value }, true);
  $("overlay").onchange = () => change({ alone: $("overlay").checked ? "" : "yes" }, true);
  for (const link of document.querySelectorAll("a[href^='#']")) link.onclick = () => setTimeout(() => (draw(), showCase()));
  onhashchange = () => {
    if (drawn === location.hash) return;
    typing = false;
    draw();
  };
  onNewWidth(draw);
  draw();
  if (view().case) showCase();
}

if (data.cases.length) start();
