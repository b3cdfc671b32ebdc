// Maps and symbol strips of tracks, from the data passed to Section.add_explorer.

import { appendButton, appendElement, appendMenu, chooseTimeUnit, listTicks, setOptions } from "./dom.js";
import { addImageButtons } from "./download.js";
import { CanvasPainter, drawScaleBar, fitPoints, MUTED_COLOUR, SvgPainter, truncateLabel } from "./painter.js";
import { getLinkSelection } from "./selection.js";

const HIGHLIGHT_COLOUR = "#000000"; // No group or symbol has it.
const STRIP = { labelWidth: 110, height: 16, rowsPerRound: 8, axisHeight: 32 };
const MAX_LEGEND_SYMBOLS = 30;
const MIN_MAP_EXTENT = 20;
const SAVED_WIDTH = 900;
const PAN_KEYS = { ArrowLeft: [-40, 0], ArrowRight: [40, 0], ArrowUp: [0, -40], ArrowDown: [0, 40] };

// Decode deltas into [x, y] points. A third value marks a point that is preceded by a gap.
function decodePoints(deltas, gaps = []) {
  const points = [];
  for (let index = 0; index < deltas.length; index += 2) {
    const [x, y] = points.at(-1) ?? [0, 0];
    points.push([x + deltas[index], y + deltas[index + 1]]);
  }
  for (const index of gaps) points[index].push(true);
  return points;
}

// Return the segment of a line between two fractions of its point count.
function sliceLine(points, from, to) {
  const interpolatePoint = (fraction) => {
    const position = fraction * (points.length - 1);
    const [a, b] = [points[Math.floor(position)], points[Math.ceil(position)]];
    if (b[2]) return position % 1 < 0.5 ? a : b;
    return [0, 1].map((axis) => a[axis] + (b[axis] - a[axis]) * (position % 1));
  };
  const inner = points.slice(Math.ceil(from * (points.length - 1)), Math.floor(to * (points.length - 1)) + 1);
  return [interpolatePoint(from), ...inner, interpolatePoint(to)];
}

export class TrackExplorer {
  constructor(element, { spec: data, link }) {
    Object.assign(this, { root: element.querySelector(".drawing"), data });
    for (const [index, track] of data.tracks.entries()) {
      Object.assign(track, { index, points: track.line && decodePoints(track.line, track.gaps) });
    }
    this.outline = data.outline?.map((line) => decodePoints(line));
    const selection = getLinkSelection(element, link);
    this.addControls(selection);
    if (this.outline) this.addMaps();
    this.legend = appendElement("div", { className: "legend" }, this.root);
    this.addStrips();
    addImageButtons(element, "tracks", () => this.renderSvg());
    this.applyFilters();
    selection.subscribe((key) => {
      if (data.findings.some((finding) => finding.key === key)) this.pattern.value = key;
      this.draw();
    });
    new ResizeObserver(() => requestAnimationFrame(() => this.draw())).observe(this.root);
  }

  addControls(selection) {
    const { data } = this;
    const controls = appendElement("div", { className: "controls" }, this.root);
    const addFilter = (name, options) => appendMenu(name, options, () => this.applyFilters(), controls);
    const animals = [...new Set(data.tracks.map((track) => track.animal))].sort();
    const patterns = data.findings.map(({ key, words }) => [key, words]);
    this.pattern = appendMenu("Pattern", patterns, () => selection.select(this.pattern.value), controls);
    this.group = addFilter("Group", [["", "All groups"], ...data.groups.map(({ name }, index) => [index, name])]);
    this.animal = addFilter("Animal", [["", "All animals"], ...animals.map((name) => [name, name])]);
    this.track = addFilter(`One ${data.noun}`, [["", ""]]);
    if (this.outline) {
      appendButton("+", () => this.moveView(0, 0, 2), controls, "Zoom in");
      appendButton("−", () => this.moveView(0, 0, 0.5), controls, "Zoom out");
    }
    const resetFilters = () => {
      for (const menu of [this.group, this.animal, this.track]) menu.value = "";
      this.applyFilters();
    };
    appendButton("Reset", resetFilters, controls, "Reset");
  }

  addMaps() {
    const maps = appendElement("div", { className: "maps" }, this.root);
    this.maps = this.data.groups.map(({ name }) => {
      const panel = appendElement("div", {}, maps);
      const title = appendElement("p", {}, panel);
      const canvas = appendElement("canvas", { tabIndex: 0, role: "img", ariaLabel: `Map of ${name}` }, panel);
      const moveByPixels = (x, y, factor) => {
        const scale = this.view.scale * Math.min(canvas.clientWidth, canvas.clientHeight);
        this.moveView(x / scale, y / scale, factor);
      };
      canvas.onpointermove = ({ buttons, movementX, movementY }) => buttons && moveByPixels(-movementX, -movementY, 1);
      canvas.ondblclick = ({ offsetX, offsetY }) =>
        moveByPixels(offsetX - canvas.clientWidth / 2, offsetY - canvas.clientHeight / 2, 2);
      canvas.onkeydown = (event) => {
        if (!(event.key in PAN_KEYS)) return;
        event.preventDefault();
        moveByPixels(...PAN_KEYS[event.key], 1);
      };
      return { panel, title, canvas };
    });
  }

  addStrips() {
    const container = appendElement("div", { className: "strips" }, this.root);
    this.axis = appendElement("canvas", { className: "axis" }, container);
    this.strips = appendElement("canvas", { className: "rows", role: "img", ariaLabel: "Symbol strips" }, container);
    this.status = appendElement("p", { className: "small", role: "status" }, this.root);
    const getTrackAt = ({ offsetY }) => this.rows[Math.floor(offsetY / STRIP.height)];
    this.strips.onmousemove = (event) => this.strips.setAttribute("title", getTrackAt(event)?.name ?? "");
    this.strips.onclick = (event) => {
      this.track.value = this.track.value ? "" : (getTrackAt(event)?.index ?? "");
      this.applyFilters();
    };
  }

  // Select the visible tracks and fit the view to them. Groups are interleaved, so that all show without scrolling.
  applyFilters() {
    const { group, animal, track: menu, data } = this;
    const tracks = data.tracks.filter(
      (track) => ["", `${track.group}`].includes(group.value) && ["", track.animal].includes(animal.value),
    );
    const chosen = tracks.find(({ index }) => `${index}` === menu.value);
    setOptions(menu, [["", `All ${data.noun}s`], ...tracks.map(({ index, name }) => [index, name])]);
    menu.value = chosen?.index ?? "";
    const visible = chosen ? [chosen] : tracks;
    this.tracksByGroup = data.groups.map((_, index) => visible.filter((track) => track.group === index));
    const getRound = (track) => Math.floor(this.tracksByGroup[track.group].indexOf(track) / STRIP.rowsPerRound);
    this.rows = visible.toSorted((a, b) => getRound(a) - getRound(b));
    this.maxSteps = Math.max(1, ...visible.map(({ steps }) => steps));
    if (this.maps) {
      const points = (visible.length ? visible : data.tracks).flatMap((track) => track.points);
      this.view = fitPoints(points, 1, 1, MIN_MAP_EXTENT);
    }
    this.draw();
  }

  moveView(x, y, factor) {
    this.view = { x: this.view.x + x, y: this.view.y + y, scale: this.view.scale * factor };
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.drawMaps());
  }

  draw() {
    this.finding = this.data.findings.find(({ key }) => key === this.pattern.value);
    if (this.maps) this.drawMaps();
    this.legend.replaceChildren();
    for (const [colour, text, title] of this.listLegendEntries()) {
      const entry = appendElement("span", { title: title ?? "" }, this.legend);
      appendElement("i", {}, entry).style.background = colour;
      entry.append(text);
    }
    const height = this.rows.length * STRIP.height;
    this.strips.style.height = `${height}px`;
    this.axis.hidden = !height;
    this.drawStrips(new CanvasPainter(this.strips, height));
    this.drawAxis(new CanvasPainter(this.axis));
    this.status.textContent = this.describeStrips();
  }

  listLegendEntries() {
    const { symbols } = this.data;
    const entries = symbols
      .slice(0, MAX_LEGEND_SYMBOLS)
      .map(({ name, colour, words }) => [
        colour,
        name === words || symbols.length > 9 ? name : `${name} ${words}`,
        words,
      ]);
    if (symbols.length > entries.length) entries.push(["#fff", `and ${symbols.length - entries.length} more symbols`]);
    return this.finding ? [[HIGHLIGHT_COLOUR, `Pattern: ${this.finding.words}`], ...entries] : entries;
  }

  describeStrips() {
    const { noun } = this.data;
    if (!this.rows.length) return `No ${noun} matches these filters. Reset shows them all.`;
    const thinned = this.rows.filter(({ steps, strip }) => steps > strip.length);
    if (!thinned.length) return "";
    const cellCount = thinned[0].strip.length;
    return (
      `${thinned.length} of ${this.rows.length} strips are thinned to ${cellCount} evenly spaced symbols, from up to ` +
      `${this.maxSteps.toLocaleString("en")}. The underlining and the analysis use every symbol.`
    );
  }

  // Return the occurrences in a track, as pairs of fractions of its length.
  listOccurrences(track) {
    const ends = (this.finding?.spans[track.index] ?? []).map((end) => end / this.data.parts);
    return ends.flatMap((from, index) => (index % 2 ? [] : [[from, ends[index + 1]]]));
  }

  formatMapTitle(group) {
    const tracks = this.tracksByGroup[group];
    const matchCount = tracks.filter((track) => this.finding?.spans[track.index]).length;
    const count = this.finding ? `in ${matchCount} of ${tracks.length}` : tracks.length;
    return `${this.data.groups[group].name}: ${count} ${this.data.noun}${tracks.length === 1 ? "" : "s"}`;
  }

  drawMaps() {
    for (const [group, { panel }] of this.maps.entries()) panel.hidden = !this.tracksByGroup[group].length;
    for (const [group, { panel, title, canvas }] of this.maps.entries()) {
      if (panel.hidden) continue;
      title.textContent = this.formatMapTitle(group);
      this.drawMap(new CanvasPainter(canvas), group);
    }
  }

  drawMap(painter, group) {
    const { view, data } = this;
    const tracks = this.tracksByGroup[group];
    const scale = view.scale * Math.min(painter.width, painter.height);
    const [left, top] = [painter.width / 2 - view.x * scale, painter.height / 2 - view.y * scale];
    const projectLine = (line) => line.map(([x, y, isAfterGap]) => [left + x * scale, top + y * scale, isAfterGap]);
    const isSparse = tracks.length < 20;
    const lines = tracks.map((track) => projectLine(track.points));
    const matches = tracks.flatMap((track, row) =>
      this.listOccurrences(track).map((span) => sliceLine(lines[row], ...span)),
    );
    painter.strokeLines(this.outline.map(projectLine), MUTED_COLOUR, 1);
    painter.strokeLines(lines, data.groups[group].colour, isSparse ? 1.2 : 0.6, isSparse ? 0.8 : 0.35);
    painter.strokeLines(matches, HIGHLIGHT_COLOUR, isSparse ? 3 : 1.6, 0.75);
    drawScaleBar(painter, data.scale / scale, data.unit);
  }

  drawAxis(painter) {
    const { step, noun } = this.data;
    const [unit, unitSeconds] = step ? chooseTimeUnit(this.maxSteps * step) : ["symbols", 1];
    const maximum = (this.maxSteps * (step || 1)) / unitSeconds;
    const width = painter.width - STRIP.labelWidth;
    const title = `${step ? "Observed time" : "Position"} in the ${noun} (${unit})`;
    painter.fillText(title, STRIP.labelWidth, 11);
    this.axis.ariaLabel = title;
    for (const tick of width > 0 ? listTicks(maximum, Math.max(2, width / 70)) : []) {
      const x = STRIP.labelWidth + (width * tick) / maximum;
      const isAtEdge = x > painter.width - 30;
      painter.fillRect(x, 18, 1, STRIP.axisHeight - 18, MUTED_COLOUR);
      painter.fillText(tick, x + (isAtEdge ? -3 : 3), 27, MUTED_COLOUR, isAtEdge ? "end" : "start");
    }
  }

  drawStrips(painter) {
    const { labelWidth, height } = STRIP;
    for (const [row, track] of this.rows.entries()) {
      const [y, width] = [row * height, ((painter.width - labelWidth) * track.steps) / this.maxSteps];
      const { name, colour } = this.data.groups[track.group];
      painter.fillText(`${[...name].slice(0, 8).join("")} ${truncateLabel(track.animal, 8)}`, 0, y + 11, colour);
      const cellWidth = width / track.strip.length;
      for (const [index, symbol] of track.strip.entries()) {
        if (symbol === track.strip[index - 1]) continue;
        const x = index * cellWidth; // Each run is painted to the end, so that no seam shows between runs.
        painter.fillRect(labelWidth + x, y + 2, width - x, height - 7, this.data.symbols[symbol].colour);
      }
      for (const [from, to] of this.listOccurrences(track)) {
        painter.fillRect(
          labelWidth + from * width,
          y + height - 4,
          Math.max(2, (to - from) * width),
          3,
          HIGHLIGHT_COLOUR,
        );
      }
    }
  }

  renderSvg() {
    const groups = this.maps ? [...this.tracksByGroup.keys()].filter((group) => this.tracksByGroup[group].length) : [];
    const entries = this.listLegendEntries();
    const [side, { height, axisHeight }] = [SAVED_WIDTH / 2, STRIP];
    const legendTop = Math.ceil(groups.length / 2) * side;
    const axisTop = legendTop + (entries.length + 1) * height;
    const stripsHeight = this.rows.length * height;
    const painter = new SvgPainter(SAVED_WIDTH, axisTop + axisHeight + stripsHeight + height);
    for (const [index, group] of groups.entries()) {
      const [x, y] = [(index % 2) * side, Math.floor(index / 2) * side];
      painter.fillText(this.formatMapTitle(group), x, y + 11);
      this.drawMap(painter.createPanel(x, y + height, side - height, side - height), group);
    }
    for (const [index, [colour, text]] of entries.entries()) {
      painter.fillRect(0, legendTop + index * height + 2, 10, 10, colour);
      painter.fillText(text, 14, legendTop + index * height + 11);
    }
    this.drawAxis(painter.createPanel(0, axisTop, SAVED_WIDTH, axisHeight));
    this.drawStrips(painter.createPanel(0, axisTop + axisHeight, SAVED_WIDTH, stripsHeight));
    painter.fillText(this.describeStrips(), 0, painter.height - 4);
    return painter.serialise();
  }
}
