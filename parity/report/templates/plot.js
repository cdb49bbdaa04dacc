// Every page's plots, drawn at their real width so that their text is legible on a phone.
// glmnet is a solid line and the other side is marks; lambda falls from left to right.
const MARKS = {
  circle: "M-4,0a4,4 0 1 0 8,0a4,4 0 1 0 -8,0",
  down: "M-5,-3.5L5,-3.5L0,5.5Z",
  up: "M-5,3.5L5,3.5L0,-5.5Z",
  square: "M-3.6,-3.6h7.2v7.2h-7.2Z",
  diamond: "M0,-5.2L5.2,0L0,5.2L-5.2,0Z",
};
const MOST_MARKS = 16, FLOOR = 1e-17;

function linearScale(values, from, to) {
  const low = values.reduce((a, b) => Math.min(a, b)), high = values.reduce((a, b) => Math.max(a, b));
  const half = high / 2 - low / 2; // halves cannot overflow
  return { low, high, at: (v) => (half ? from + ((v / 2 - low / 2) / half) * (to - from) : (from + to) / 2) };
}

function ticks({ low, high }, most, smallestStep = 0) {
  const rough = Math.max(high / most - low / most, smallestStep), power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((m) => m * power).find((s) => s >= rough);
  if (!step) return [low];
  return Array.from({ length: most + 1 }, (_, i) => (Math.ceil(low / step) + i) * step).filter((v) => v <= high);
}

// Logarithmic, with a place of its own for 0 at the right.
function xAxis(values, left, right, falling) {
  const logs = values.filter((v) => v > 0).map(Math.log10), zero = logs.length < values.length;
  const ends = [left, right - 44 * zero], scale = linearScale(logs.length ? logs : [0], ...(falling ? ends.reverse() : ends));
  const whole = ticks(scale, Math.max(2, Math.floor((right - left) / 56)), 1);
  const powers = !logs.length ? [] : whole.length > 1 ? whole : distinct([scale.low, scale.high]);
  return {
    at: (v) => (v > 0 ? scale.at(Math.log10(v)) : logs.length ? right : (left + right) / 2),
    ticks: [...powers.map((power) => 10 ** power), ...(zero ? [0] : [])],
  };
}

// A linear axis always shows 0, so that round-off is never magnified into a trend.
function yAxis(values, bottom, top, log) {
  const place = log ? (v) => Math.log10(Math.max(v, FLOOR)) : (v) => v;
  const places = values.map(place), around = log ? places.flatMap((v) => [Math.floor(v), Math.ceil(v)]) : [0];
  const scale = linearScale([...places, ...around], bottom, top), marks = ticks(scale, 6, log ? 1 : 0);
  return { at: (v) => scale.at(place(v)), ticks: log ? marks.map((power) => 10 ** power).filter(Number.isFinite) : marks };
}

const markAt = (shape, x, y) => svg("path", { class: "mark", d: MARKS[shape ?? "circle"], transform: `translate(${x} ${y})` });

/* Replace the content of `target`.
   series: [{x, colour, glmnet, marks, shape, chosen}], where glmnet and marks are values at x, or null.
   rule: {y, label} is a level to draw; cursor: {x, label} is a place to draw.
   onPick(x => pixel, pixel) hears of a click. */
function plot(target, { series, xLabel, yLabel, falling = true, log = false, rule, cursor, onPick }) {
  const known = series.flatMap((s) => [...(s.glmnet ?? []), ...s.marks]).filter(Number.isFinite);
  if (!known.length) return target.replaceChildren();
  const width = target.clientWidth, height = 224, top = 28, bottom = height - 46, right = width - 18;
  const y = yAxis(rule ? [...known, rule.y] : known, bottom, top, log);
  const left = 10 + 7.6 * Math.max(...y.ticks.map((v) => short(v).length), 5);
  const x = xAxis(series.flatMap((s) => s.x), left + 12, right, falling);
  const text = (kind, px, py, anchor, words) => svg("text", { class: kind, x: px, y: py, "text-anchor": anchor }, words);
  const level = (kind, v) => svg("line", { class: kind, x1: left, x2: width, y1: y.at(v), y2: y.at(v) });
  const points = (s, values) => values.flatMap((v, i) => (Number.isFinite(v) ? [[x.at(s.x[i]), y.at(v)]] : []));
  const path = (kind, spots) => svg("polyline", { class: kind, points: (spots.length > 1 ? spots : spots.flatMap(([px, py]) => [[px - 14, py], [px + 14, py]])).join(" ") });
  const lines = series.filter((s) => s.glmnet).map((s) => svg("g", { class: s.colour }, path("glmnet", points(s, s.glmnet))));
  const marks = series.map((s) => {
    const spots = points(s, s.marks), every = Math.ceil(spots.length / MOST_MARKS);
    const shown = spots.filter((_, i) => (spots.length - 1 - i) % every === 0).map((spot) => markAt(s.shape, ...spot));
    return svg("g", { class: `${s.colour} marks${s.chosen ? " chosen" : ""}` }, spots.length > 1 && path("joins", spots), ...shown);
  });
  const across = cursor && x.at(cursor.x), early = across < width / 2;
  const picture = svg(
    "svg",
    { width, height, role: "img", "aria-label": `${yLabel} against ${xLabel}` },
    text("title", 0, 12, "start", yLabel),
    text("title", (left + right) / 2, height - 4, "middle", xLabel),
    ...y.ticks.flatMap((v) => [level(v ? "" : "zero", v), text("", left - 6, y.at(v) + 4, "end", short(v))]),
    ...x.ticks.map((v) => text("", x.at(v), bottom + 22, "middle", short(v))),
    cursor && svg("line", { class: "cursor", x1: across, x2: across, y1: top - 8, y2: bottom + 8 }),
    rule && level("rule", rule.y),
    ...lines,
    ...marks,
    rule && text("rule", width, y.at(rule.y) - 5, "end", rule.label),
    cursor?.label && text("note", across + (early ? 5 : -5), top + 10, early ? "start" : "end", cursor.label),
  );
  if (onPick) picture.onclick = (event) => onPick(x.at, event.clientX - picture.getBoundingClientRect().left);
  target.replaceChildren(picture);
}

// An entry of a legend: glmnet's line, a mark, or both.
function legendKey(label, { colour = "plain", line = false, shape, chosen = false }) {
  const parts = [line && svg("polyline", { class: "glmnet", points: "0,7 22,7" }), shape && markAt(shape, 11, 7)];
  return html("span", {}, svg("svg", { width: 22, height: 14, class: `${colour}${chosen ? " chosen" : ""}` }, ...parts), label);
}
