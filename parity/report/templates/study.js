// The study's plots. One that is folded away has no width until it is opened.
function drawFigures() {
  document.querySelectorAll("figure").forEach((figure, i) => {
    const [legend, target] = figure.querySelectorAll("div");
    const curves = data[i].series.map(({ label, colour }) => legendKey(label, { colour, line: true }));
    const sides = [legendKey("glmnet", { line: true }), legendKey("Python", { shape: "circle" })];
    legend.replaceChildren(...curves, ...sides);
    if (target.clientWidth) plot(target, data[i]);
  });
}

for (const fold of document.querySelectorAll("details")) fold.ontoggle = drawFigures;
onNewWidth(drawFigures);
drawFigures();
