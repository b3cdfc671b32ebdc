// A Vega-Lite figure, from Section.add_figure.

import { appendElement } from "./dom.js";
import { addImageButtons } from "./download.js";
import { getLinkSelection } from "./selection.js";

const SELECTION_PARAMETER = "chosen";
const MAX_SVG_ROWS = 2000;
const MAX_CLICK_DISTANCE = 4;

function fitToWidth(spec, availableWidth) {
  const isSingleView = (spec.mark || spec.layer) && !["row", "column", "facet"].some((key) => spec.encoding?.[key]);
  const width = spec.width ?? spec.layer?.[0].width ?? spec.config.view.continuousWidth;
  if (isSingleView && typeof width === "number" && availableWidth < width + 60) {
    for (const layer of spec.layer ?? []) delete layer.width;
    Object.assign(spec, { width: availableWidth, autosize: { type: "fit-x", contains: "padding" } });
    Object.assign(spec.config.axis, { labelLimit: 110 });
    Object.assign(spec.config.legend, { columns: 2, labelLimit: 110 });
  }
  if (spec.columns && availableWidth < 500) spec.columns = 1;
}

// Make the entries of colour legends of the field `link` receive clicks.
function enableLegendClicks(vegaSpec, link) {
  const colourScale = vegaSpec.scales?.find(({ name }) => name === "color");
  const isLinked = vegaSpec.marks?.some(({ encode }) => encode?.update?.fill?.field === link);
  for (const legend of colourScale && isLinked ? (vegaSpec.legends ?? []) : []) {
    if (legend.fill !== "color") continue;
    legend.encode ??= {};
    for (const part of ["symbols", "labels"]) legend.encode[part] = { ...legend.encode[part], interactive: true };
  }
  return vegaSpec;
}

export async function createFigure(element, { spec, name, link }) {
  const container = element.querySelector(".drawing");
  const rowCount = Object.values(spec.datasets ?? {}).reduce((sum, data) => sum + data.length, 0);
  fitToWidth(spec, container.clientWidth);
  const { view } = await vegaEmbed(appendElement("div", {}, container), spec, {
    actions: false,
    renderer: rowCount > MAX_SVG_ROWS ? "canvas" : "svg",
    patch: (vegaSpec) => (link ? enableLegendClicks(vegaSpec, link) : vegaSpec),
  });
  addImageButtons(element, name, () => view.toSVG());
  if (!link) return;
  const selection = getLinkSelection(element, link);
  const initialValue = view.signal(SELECTION_PARAMETER);
  selection.subscribe((value) => view.signal(SELECTION_PARAMETER, value ?? initialValue).runAsync());
  let pointerDown = null;
  container.addEventListener("pointerdown", (event) => {
    pointerDown = event;
  });
  view.addEventListener("click", ({ clientX, clientY }, item) => {
    const distance = pointerDown ? Math.hypot(clientX - pointerDown.clientX, clientY - pointerDown.clientY) : 0;
    if (distance > MAX_CLICK_DISTANCE) return; // The end of a drag.
    const value = item?.datum?.[item.mark.role.startsWith("legend") ? "value" : link]?.toString() ?? null;
    selection.select(value === selection.value ? null : value);
  });
}
