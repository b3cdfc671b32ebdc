// Draw one instant of a clip from report/clips.py: bodies on a stage, and traces and lanes on a timeline.

import { chooseTimeUnit, listTicks } from "./dom.js";
import { drawScaleBar, fitPoints, MUTED_COLOUR, TEXT_COLOUR, truncateLabel } from "./painter.js";

export const LABEL_WIDTH = 92;
const FOCAL_COLOUR = "#0072b2";
const GROUP_COLOURS = [FOCAL_COLOUR, "#d55e00", "#009e73", "#cc79a7"];
const EXAMPLE_COLOUR = "#e9f2f9";
const [TRACE_HEIGHT, LANE_HEIGHT, AXIS_HEIGHT] = [44, 30, 20];
const CHARACTER_WIDTH = 6;
const MAX_GAP_RATIO = 3;

// Decode deltas into [x, y] points, with null where the position is unknown.
function decodeLine(deltas) {
  const points = [];
  for (let index = 0, last = [0, 0]; index < deltas.length; index += 2) {
    if (deltas[index] !== null) last = [last[0] + deltas[index], last[1] + deltas[index + 1]];
    points.push(deltas[index] === null ? null : last);
  }
  return points;
}

// Return the longest step between `times` that is not a gap in the recording.
function computeMaxStep(times) {
  const steps = times.slice(1).map((time, index) => time - times[index]);
  return MAX_GAP_RATIO * (steps.sort((a, b) => a - b)[Math.floor(0.75 * steps.length)] ?? Infinity);
}

export function decodeBodies(clip) {
  return (clip.bodies ?? []).map(({ name, times, lines }) => ({
    name,
    times,
    lines: lines.map(decodeLine),
    maxStep: computeMaxStep(times),
  }));
}

// Return the position of each body point at `time`, or null where it is unknown.
function interpolatePose({ times, lines, maxStep }, time) {
  const frame = times.findLastIndex((frameTime) => frameTime <= time);
  const isRecent = time - times[frame] <= maxStep;
  const step = times[frame + 1] - times[frame];
  return lines.map((line) => {
    const [from, to] = [line[frame], line[frame + 1]];
    if (!from || !isRecent) return null;
    if (!to || step > maxStep) return from;
    return from.map((value, axis) => value + ((to[axis] - value) * (time - times[frame])) / step);
  });
}

export function drawStage(painter, { bones, unit }, clip, bodies, time) {
  const known = bodies.flatMap(({ lines }) => lines.flat().filter(Boolean));
  const view = fitPoints(known, painter.width, painter.height, 1);
  const projectPoint = ([x, y]) => [
    painter.width / 2 + (x - view.x) * view.scale,
    painter.height / 2 + (y - view.y) * view.scale,
  ];
  for (const [index, body] of [...bodies.entries()].reverse()) {
    const colour = clip.animal && index ? MUTED_COLOUR : GROUP_COLOURS[index % GROUP_COLOURS.length];
    const pose = interpolatePose(body, time).map((point) => point && projectPoint(point));
    if (bones.length) {
      const segments = bones.map(([from, to]) => [pose[from], pose[to]]).filter((ends) => ends.every(Boolean));
      painter.strokeLines(segments, colour, 2);
    } else {
      const { times, lines, maxStep } = body;
      const path = lines[0].map((point, frame) => [...projectPoint(point), times[frame] - times[frame - 1] > maxStep]);
      const travelled = [...path.filter((_, frame) => times[frame] <= time), ...pose.filter(Boolean)];
      painter.strokeLines([path], colour, 1, 0.25);
      painter.strokeLines([travelled], colour, colour === MUTED_COLOUR ? 1 : 2);
    }
    const dots = pose.filter(Boolean).map((point) => [point]);
    painter.strokeLines(dots, colour, bones.length ? 6 : 9);
    if (dots.length) painter.fillText(truncateLabel(body.name, 14), dots[0][0][0] + 7, dots[0][0][1] - 7, colour);
  }
  drawScaleBar(painter, clip.scale / view.scale, unit);
}

export function computeTimelineHeight({ traces = [], lanes }) {
  return traces.length * TRACE_HEIGHT + lanes.length * LANE_HEIGHT + AXIS_HEIGHT;
}

function drawTrace(painter, { name, times, values, low, high }, top, toX) {
  const maxStep = computeMaxStep(times);
  const toY = (value) => top + TRACE_HEIGHT - 4 - (value * (TRACE_HEIGHT - 8)) / 100;
  const line = times.map((time, index) => [toX(time), toY(values[index]), time - times[index - 1] > maxStep]);
  painter.strokeLines([line], FOCAL_COLOUR, 1);
  painter.fillText(truncateLabel(name, 14), 0, top + 18);
  painter.fillText([low, high].map((value) => Number(value.toPrecision(2))).join(" to "), 0, top + 31, MUTED_COLOUR);
}

function drawLane(painter, { name, marks }, top, toX, colours) {
  painter.fillText(truncateLabel(name, 14), 0, top + 24);
  const textSpans = [];
  // Longer marks are drawn first: they get the room for text, and cannot cover shorter ones.
  for (const [start, end, behaviour, detail = ""] of marks.toSorted((a, b) => b[1] - b[0] - (a[1] - a[0]))) {
    const colour = Object.hasOwn(colours, behaviour) ? colours[behaviour] : FOCAL_COLOUR;
    painter.fillRect(toX(start), top + 15, Math.max(2, toX(end) - toX(start)), 12, colour);
    const textWidth = ((behaviour + detail).length + 1) * CHARACTER_WIDTH;
    const x = Math.max(LABEL_WIDTH, Math.min(toX(start), painter.width - textWidth));
    if (textSpans.some(([left, right]) => x < right && left < x + textWidth)) continue;
    painter.fillText(behaviour + detail, x, top + 12);
    textSpans.push([x, x + textWidth]);
  }
}

export function drawTimeline(painter, { colours }, clip, time) {
  const { traces = [], lanes, duration } = clip;
  const [width, bottom] = [painter.width - LABEL_WIDTH - 2, painter.height - AXIS_HEIGHT];
  const toX = (seconds) => LABEL_WIDTH + width * Math.min(1, Math.max(0, seconds / duration));
  const [from, to] = [toX(clip.time - clip.start), toX(clip.end - clip.start)];
  painter.fillRect(from, 0, Math.max(2, to - from), painter.height, EXAMPLE_COLOUR);
  for (const [row, trace] of traces.entries()) drawTrace(painter, trace, row * TRACE_HEIGHT, toX);
  for (const [row, lane] of lanes.entries()) {
    drawLane(painter, lane, traces.length * TRACE_HEIGHT + row * LANE_HEIGHT, toX, colours);
  }
  const [unit, unitSeconds] = chooseTimeUnit(duration);
  for (const tick of listTicks(duration / unitSeconds, Math.max(2, width / 80))) {
    painter.fillRect(toX(tick * unitSeconds), bottom, 1, 6, MUTED_COLOUR);
    const x = toX(tick * unitSeconds);
    painter.fillText(`${tick} ${unit}`, x, bottom + 17, MUTED_COLOUR, x > painter.width - 40 ? "end" : "start");
  }
  painter.fillRect(toX(time), 0, 2, bottom, TEXT_COLOUR);
}
