// Helpers that all components share.

export function appendElement(tag, properties, parent) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

export function appendButton(textContent, onclick, parent, ariaLabel = null) {
  return appendElement("button", { type: "button", textContent, onclick, ariaLabel }, parent);
}

// `options` are pairs of value and text.
export function appendMenu(ariaLabel, options, onchange, parent) {
  const menu = appendElement("select", { ariaLabel, onchange, hidden: !options.length }, parent);
  setOptions(menu, options);
  return menu;
}

export function setOptions(menu, options) {
  menu.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
}

export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

// Return the name of the largest unit of time of which `seconds` is a few, and its length in seconds.
export function chooseTimeUnit(seconds) {
  const units = Object.entries({ days: 86400, h: 3600, min: 60 });
  return units.find(([, length]) => seconds >= 3 * length) ?? ["s", 1];
}

// Return about `count` round values from 0 to `maximum`.
export function listTicks(maximum, count) {
  const magnitude = 10 ** Math.floor(Math.log10(maximum / count));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= maximum / count);
  return Array.from({ length: Math.floor(maximum / step) + 1 }, (_, index) => Number((index * step).toPrecision(6)));
}

// Decode the block's data, which report/payloads.py wrote as gzipped JSON in base64.
export function readPayload(element) {
  const text = atob(element.querySelector(":scope > script").textContent);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Return a file name from the element's section and `name`.
export function buildFileName(element, name, extension) {
  const stem = `${element.closest("section").dataset.name} ${name}`.replace(/[^\p{L}\p{N}_]+/gu, "-");
  return `${stem.slice(0, 60).replace(/^-|-$/g, "")}.${extension}`;
}
