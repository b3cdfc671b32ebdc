// Two painters with one interface, so that a drawing can go to the screen or to an SVG file.
// A line is a list of [x, y, isAfterGap]. Coordinates are CSS pixels.

export const TEXT_COLOUR = "#1c2126";
export const MUTED_COLOUR = "#7d8894";
const FONT_FAMILY = "Helvetica, Arial, sans-serif";
const MAX_CANVAS_SIDE = 16000;
const DOT_LENGTH = 0.01; // Makes a line of one point visible.

export class CanvasPainter {
  constructor(canvas, height = canvas.clientHeight) {
    Object.assign(this, { width: canvas.clientWidth, height });
    const ratio = Math.min(devicePixelRatio, MAX_CANVAS_SIDE / Math.max(1, height));
    Object.assign(canvas, { width: this.width * ratio, height: height * ratio });
    this.context = canvas.getContext("2d");
    this.context.scale(ratio, ratio);
    Object.assign(this.context, { font: `11px ${FONT_FAMILY}`, lineCap: "round", lineJoin: "round" });
  }

  strokeLines(lines, strokeStyle, lineWidth, globalAlpha = 1) {
    const context = Object.assign(this.context, { strokeStyle, lineWidth, globalAlpha });
    for (const line of lines.filter(({ length }) => length)) {
      context.beginPath();
      for (const [x, y, isAfterGap] of line) context[isAfterGap ? "moveTo" : "lineTo"](x, y);
      context.lineTo(line.at(-1)[0] + DOT_LENGTH, line.at(-1)[1]);
      context.stroke();
    }
  }

  fillRect(x, y, width, height, fillStyle) {
    Object.assign(this.context, { fillStyle, globalAlpha: 1 }).fillRect(x, y, width, height);
  }

  // `textAlign` is "start" or "end".
  fillText(text, x, y, fillStyle = TEXT_COLOUR, textAlign = "start") {
    Object.assign(this.context, { fillStyle, textAlign, globalAlpha: 1 }).fillText(text, x, y);
  }
}

export class SvgPainter {
  constructor(width, height) {
    Object.assign(this, { width, height });
    this.root = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    const style = { "font-family": FONT_FAMILY, "font-size": 11, "stroke-linecap": "round" };
    for (const [name, value] of Object.entries({ width, height, ...style })) this.root.setAttribute(name, value);
    this.fillRect(0, 0, width, height, "#fff");
  }

  #appendNode(tag, attributes) {
    const node = this.root.appendChild(document.createElementNS(this.root.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) {
      node.setAttribute(name, typeof value === "number" ? Number(value.toFixed(2)) : value);
    }
    return node;
  }

  // Return a painter of the rectangle at `x` and `y`, which clips to it.
  createPanel(x, y, width, height) {
    const panel = new SvgPainter(width, height);
    this.#appendNode("g", { transform: `translate(${x} ${y})` }).append(panel.root);
    return panel;
  }

  strokeLines(lines, stroke, width, opacity = 1) {
    for (const line of lines.filter(({ length }) => length)) {
      const steps = line.map(([x, y, gap], index) => `${gap || !index ? "M" : "L"}${x.toFixed(1)} ${y.toFixed(1)}`);
      const d = `${steps.join("")}h${DOT_LENGTH}`;
      this.#appendNode("path", { d, stroke, fill: "none", "stroke-width": width, "stroke-opacity": opacity });
    }
  }

  fillRect(x, y, width, height, fill) {
    this.#appendNode("rect", { x, y, width, height, fill });
  }

  fillText(text, x, y, fill = TEXT_COLOUR, anchor = "start") {
    this.#appendNode("text", { x, y, fill, "text-anchor": anchor }).textContent = text;
  }

  serialise() {
    return new XMLSerializer().serializeToString(this.root);
  }
}

// Return the centre of `points`, and the pixels per unit at which they fit `width` and `height`.
export function fitPoints(points, width, height, minExtent) {
  const [[left, right], [top, bottom]] = [0, 1].map((axis) =>
    points.reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [1 / 0, -1 / 0]),
  );
  const scale = 0.9 * Math.min(width / Math.max(minExtent, right - left), height / Math.max(minExtent, bottom - top));
  return { x: (left + right) / 2, y: (top + bottom) / 2, scale };
}

export function drawScaleBar(painter, unitsPerPixel, unit) {
  const length = Number((80 * unitsPerPixel).toPrecision(1));
  const text = unit === "m" && length >= 1000 ? `${length / 1000} km` : `${length} ${unit}`;
  painter.fillRect(10, painter.height - 10, length / unitsPerPixel, 2, TEXT_COLOUR);
  painter.fillText(text, 10, painter.height - 14);
}

export function truncateLabel(label, maxLength) {
  const characters = [...label];
  return characters.length > maxLength ? `…${characters.slice(1 - maxLength).join("")}` : label;
}
