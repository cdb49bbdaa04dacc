// One case: its verdict, a term's path beside those of its other settings, and its values.
const SHAPES = ["down", "up", "square", "diamond"];
const breakable = (id) => id.split(/(?<=\/)/).flatMap((part) => [part, html("wbr", {})]);
const tone = (c) => (c.fails ? "bad" : c.agrees ? "good" : "warn");
const verdict = (c) => [c.verdict + (c.change ? `, ${c.change}` : ""), ...c.labels].join(" · ");
const scaleOf = (c) => +c.settings.response_scale;
const colourOf = (c) => (c.settings.standardize === "true" ? "standardized" : "unstandardized");
const pathOf = (c, term) => c.paths.find((path) => path.term === term);

// The cases that differ from this one only in standardize and the response's scale.
function overlay(c, term) {
  const alike = data.cases.filter((other) => other.group === c.group);
  const scales = distinct([c, ...alike].map(scaleOf)).slice(0, SHAPES.length).sort((a, b) => a - b);
  const drawn = alike.filter((other) => scales.includes(scaleOf(other)) && pathOf(other, term));
  drawn.sort((a, b) => b.settings.standardize.localeCompare(a.settings.standardize)); // the wider line below
  return { drawn, missing: alike.length - drawn.length };
}

function drawPlots(c, term, at, alone, change) {
  const { drawn, missing } = alone ? { drawn: [c], missing: 0 } : overlay(c, term);
  const scales = distinct(drawn.map(scaleOf)).sort((a, b) => a - b), rescaled = scales.filter((k) => k !== 1);
  const shape = (k) => (k === 1 || scales.length === 1 ? "circle" : SHAPES[rescaled.indexOf(k) + (rescaled[0] > 1 && rescaled.length < SHAPES.length)]);
  // A Gaussian fit scales with y and lambda together, so dividing both makes glmnet's curves one.
  const divides = scales.length > 1 && /^m?gaussian(\(\))?$/.test(c.settings.family);
  const unscaled = (other, values) => values.map((v) => (v === null || !divides ? v : v / scaleOf(other)));
  const series = (values) =>
    drawn.map((other) => ({
      x: unscaled(other, data.grids[other.grid]),
      colour: colourOf(other),
      shape: shape(scaleOf(other)),
      chosen: other === c,
      ...values(other, pathOf(other, term)),
    }));
  const own = unscaled(c, data.grids[c.grid]), over = divides ? " / factor on y" : "";
  const shared = {
    xLabel: `lambda${over}`,
    cursor: own.length > 1 && { x: own[at] },
    onPick(place, pixel) {
      const gaps = own.map((x) => Math.abs(place(x) - pixel));
      change({ at: gaps.indexOf(Math.min(...gaps)) });
    },
  };
  const paths = (other, path) => ({ glmnet: unscaled(other, path.glmnet), marks: unscaled(other, path.candidate) });
  plot($("paths"), { ...shared, yLabel: `coefficient${over}`, series: series(paths) });
  const byTerm = pathOf(c, term).diffs.length; // a report from an earlier release has only the largest
  plot($("differences"), {
    ...shared,
    yLabel: `${byTerm ? "its" : "largest"} scaled difference (0 is at ${FLOOR})`,
    series: series((other, path) => ({ marks: (byTerm ? path : other).diffs.map((diff) => diff ?? Number.MAX_VALUE) })),
    log: true,
    rule: c.rounding ? { y: c.rounding, label: "what rounding can hide" } : { y: data.tolerance, label: "tolerance" },
  });
  const flags = distinct(drawn.map((other) => other.settings.standardize)).sort().reverse();
  const legend = (...keys) => html("div", { class: "legend" }, ...keys);
  $("keys").replaceChildren(
    legend(legendKey("glmnet", { line: true }), legendKey("the candidate", { shape: shape(scaleOf(c)), chosen: true }), drawn.length > 1 && legendKey("its other settings", { shape: "circle" })),
    legend(
      ...flags.map((flag) => legendKey(`standardize ${flag.toUpperCase()}`, { colour: colourOf({ settings: { standardize: flag } }), line: true })),
      ...(scales.length > 1 ? scales.map((k) => legendKey(`y × ${short(k)}`, { shape: shape(k) })) : []),
    ),
  );
  $("plot-note").textContent = missing ? `Left out: ${count(missing, "other setting")}, for which the page does not have this term.` : "";
}

function drawValues(c, term, at, change) {
  const number = (value, digits, kind = "") => html("td", { class: `number ${kind}` }, value === undefined ? "–" : value === null ? "overflow" : short(value, digits));
  const row = (path) =>
    html(
      "tr",
      { "aria-current": path.term === term && "true", onclick: () => change({ term: path.term }) },
      html("th", { scope: "row" }, path.term),
      number(path.candidate[at], 8),
      number(path.glmnet[at], 8),
      number(path.diffs[at], 2, path.diffs[at] > data.tolerance && !c.agrees ? tone(c) : ""),
    );
  $("values").tBodies[0].replaceChildren(...c.paths.map(row));
  const cut = c.paths.length === c.terms ? "" : `These are the ${count(c.paths.length, "term")} that differ most, or else have the largest effect. `;
  const intercept = c.paths.some((path) => path.term.startsWith("(Intercept)"));
  $("values-note").textContent = cut + (intercept ? "An intercept is judged by the prediction for an average row." : "");
}

function setText(id, text, container = $(id)) {
  $(id).textContent = text;
  container.hidden = !text;
}

// `wanted` has the term, the place in the lambdas and the overlay that the address asks for.
function drawCase(c, wanted, change) {
  $("case").hidden = !c;
  if (!c) return;
  $("case-id").replaceChildren(...breakable(c.id));
  $("case-text").replaceChildren(
    html("p", {}, html("b", { class: tone(c) }, verdict(c)), html("br", {}), c.text || c.reason),
    ...[c.text && c.reason, ...c.notes].filter(Boolean).map((note) => html("p", { class: "muted" }, note)),
  );
  const texts = { "case-rerun": c.rerun, "case-traceback": data.logs[c.traceback], "case-output": data.logs[c.output] };
  for (const [id, text] of Object.entries(texts)) setText(id, text, $(id).parentNode);
  const lambdas = data.grids[c.grid];
  $("numbers").hidden = !c.paths.length || !lambdas.length;
  $("not-kept").hidden = !lambdas.length || c.paths.length > 0;
  if ($("numbers").hidden) return;
  const term = (pathOf(c, wanted.term) ?? pathOf(c, c.term) ?? c.paths.at(-1)).term;
  const at = Object.hasOwn(lambdas, wanted.at) && +wanted.at >= 0 ? +wanted.at : c.at;
  $("term").replaceChildren(...c.paths.map((path) => new Option(path.term, path.term, false, path.term === term)));
  $("lambda").replaceChildren(...lambdas.map((value, i) => new Option(short(value, 6), i, false, i === at)));
  $("overlay").checked = !wanted.alone;
  $("overlay").parentNode.hidden = !data.cases.some((other) => other !== c && other.group === c.group);
  $("plots").hidden = lambdas.length === 1 && $("overlay").parentNode.hidden; // the table says it all
  if (!$("plots").hidden) drawPlots(c, term, at, wanted.alone, change);
  drawValues(c, term, at, change);
}
