// What every page's script starts from. Users' text only ever becomes text nodes.
"use strict";
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const distinct = (values) => [...new Set(values)];

// A number to so many digits, with an exponent only where decimals would be hard to read.
function short(value, digits = 3) {
  const rounded = +value.toPrecision(digits), length = Math.abs(rounded);
  return length && (length < (digits > 3 ? 1e-4 : 1e-3) || length >= 10 ** Math.max(digits, 6)) ? rounded.toExponential() : String(rounded);
}

// Calls `draw` when the width changes. A phone changes its height as it scrolls.
function onNewWidth(draw) {
  let width = innerWidth;
  addEventListener("resize", () => {
    if (width === innerWidth) return;
    width = innerWidth;
    draw();
  });
}

// The text stays selected, for a browser that keeps its clipboard from the page.
for (const block of document.querySelectorAll(".copyable")) {
  const code = block.querySelector("pre"), button = html("button", {}, "Copy");
  button.onclick = async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  block.append(button);
}
