// Save text, tables and images from the page.

import { appendButton, buildFileName } from "./dom.js";

const PRINT_SCALE = 300 / 96;
const MAX_CANVAS_SIDE = 16000;
const REVOKE_DELAY_MS = 60000;

export function saveFile(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), REVOKE_DELAY_MS);
}

// Prefix text that a spreadsheet would evaluate, as storage/tables.py does.
export function escapeFormula(cell) {
  return typeof cell === "string" && /^ *[=+\-@\t\r]/.test(cell) ? `'${cell}` : cell;
}

export function saveCsv(name, rows) {
  const quoteCell = (cell) => (/[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  const lines = rows.map((row) => `${row.map((cell) => quoteCell(String(cell ?? ""))).join(",")}\r\n`);
  saveFile(name, `\ufeff${lines.join("")}`, "text/csv"); // Excel needs the BOM.
}

async function rasteriseSvg(svg) {
  const image = new Image();
  image.src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  await image.decode();
  const scale = Math.min(PRINT_SCALE, MAX_CANVAS_SIDE / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(Math.round(image.width * scale), Math.round(image.height * scale));
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}

// Add buttons to the caption of `figure` that save what `renderSvg` returns.
export function addImageButtons(figure, name, renderSvg) {
  const parent = figure.querySelector("figcaption .actions");
  const saveSvg = async () => saveFile(buildFileName(figure, name, "svg"), await renderSvg(), "image/svg+xml");
  const savePng = async () =>
    saveFile(buildFileName(figure, name, "png"), await rasteriseSvg(await renderSvg()), "image/png");
  appendButton("SVG", saveSvg, parent, "Save as SVG");
  appendButton("PNG", savePng, parent, "Save as PNG");
}

export function addMethodsButtons(section) {
  const joinText = (selector, read) => `${[...section.querySelectorAll(selector)].map(read).join("\n\n")}\n`;
  const text = joinText("[data-methods-text]", (element) => element.textContent);
  const bibtex = joinText("[data-bibtex]", (element) => element.dataset.bibtex);
  const parent = section.querySelector(".actions");
  appendButton("Save as text", () => saveFile("methods.txt", text, "text/plain"), parent);
  if (bibtex.trim()) appendButton("Save BibTeX", () => saveFile("references.bib", bibtex, "text/plain"), parent);
}
