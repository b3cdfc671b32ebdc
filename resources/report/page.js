// The entry module: it creates the component of each block.

import { readPayload } from "./dom.js";
import { addMethodsButtons } from "./download.js";
import { TrackExplorer } from "./explorer.js";
import { createFigure } from "./figure.js";
import { ClipReview } from "./review.js";
import { DataTable } from "./table.js";

const FACTORIES = {
  explorer: (element, block) => new TrackExplorer(element, block),
  figure: createFigure,
  review: (element, block) => new ClipReview(element, block),
  table: (element, block) => new DataTable(element, block),
};

async function createComponent(element) {
  if (element.dataset.state) return;
  element.dataset.state = "drawing";
  await FACTORIES[element.dataset.component](element, await readPayload(element));
  element.dataset.state = "drawn";
}

// Blocks near the viewport come first, so that a long report opens quickly.
const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) if (isIntersecting) createComponent(target);
  },
  { rootMargin: "800px" },
);
const elements = document.querySelectorAll("[data-component]");
for (const element of elements) observer.observe(element);
addMethodsButtons(document.getElementById("methods"));

// The rest follow one at a time, because a browser does not wait for drawing when it prints.
for (const element of elements) {
  await new Promise((resolve) => setTimeout(resolve));
  await createComponent(element).catch(reportError);
}
