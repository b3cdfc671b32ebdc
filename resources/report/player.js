// Play the clips of a ClipSet, with an optional video in step.

import { computeTimelineHeight, decodeBodies, drawStage, drawTimeline, LABEL_WIDTH } from "./clip_drawing.js";
import { appendButton, appendElement, appendMenu, setOptions } from "./dom.js";
import { CanvasPainter } from "./painter.js";
import { formatInstant, VideoTrack } from "./video.js";

const MAX_REAL_TIME_SECONDS = 30;
const FAST_PLAYBACK_SECONDS = 12; // How long a longer clip takes to play.
let activePlayer = null;

function formatElapsed(seconds) {
  const tenths = Math.round(Math.abs(seconds) * 10);
  const minutes = `${Math.floor(tenths / 600) % 60}`.padStart(2, "0");
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return `${seconds < 0 ? "−" : ""}${Math.floor(tenths / 36000)}:${minutes}:${rest}`;
}

export class ClipPlayer {
  constructor(root, clipSet) {
    Object.assign(this, { root, clipSet, isPlaying: false });
    root.classList.add("player");
    this.title = appendElement("p", { className: "small" }, root);
    const screen = appendElement("div", { className: "screen" }, root);
    this.stage = appendElement("canvas", { className: "stage", role: "img", ariaLabel: "Positions" }, screen);
    this.timeline = appendElement("canvas", { className: "timeline", role: "img", ariaLabel: "Timeline" }, root);
    this.timeline.onclick = ({ offsetX }) =>
      this.seek((this.clip.duration * (offsetX - LABEL_WIDTH)) / (this.timeline.clientWidth - LABEL_WIDTH));
    const controls = appendElement("div", { className: "controls" }, root);
    this.playButton = appendButton("Play", () => this.togglePlayback(), controls);
    this.slider = appendElement("input", { type: "range", max: 200, ariaLabel: "Position in the clip" }, controls);
    this.slider.oninput = () => this.seek((this.clip.duration * this.slider.valueAsNumber) / this.slider.max);
    this.speed = appendMenu("Speed", [[1, ""]], null, controls);
    this.clock = appendElement("span", { className: "clock" }, controls);
    this.labels = appendElement("p", { className: "labels small" }, root);
    const videoControls = appendElement("div", { className: "controls" }, root);
    this.video = new VideoTrack(screen, videoControls, clipSet.timezone, () => this.#draw());
    addEventListener("resize", () => this.clip && !root.hidden && this.#draw());
  }

  showClip(index, { autoplay = true } = {}) {
    const clip = this.clipSet.clips[index];
    Object.assign(this, { clip, bodies: decodeBodies(clip), time: 0 });
    this.root.hidden = false;
    this.stage.hidden = !this.bodies.length;
    this.timeline.style.height = `${computeTimelineHeight(clip)}px`;
    this.title.textContent = this.#describeClip();
    this.video.setClip(clip);
    const isLong = clip.duration > MAX_REAL_TIME_SECONDS;
    const speed = isLong ? Number((clip.duration / FAST_PLAYBACK_SECONDS).toPrecision(1)) : 1;
    const speeds = [...new Set([0.25, 1, 4, speed])].sort((a, b) => a - b);
    const options = speeds.map((value) => [value, `${value.toLocaleString("en")}×`]);
    setOptions(this.speed, options);
    this.speed.value = this.video.source ? 1 : speed;
    if (!autoplay) this.time = clip.time - clip.start;
    this.#setPlaying(autoplay);
  }

  #describeClip() {
    const { session, animal, start, end, duration, lanes, traces = [] } = this.clip;
    const subject = `${animal ? `Animal ${animal}` : "The group"}${session ? ` in session ${session}` : ""}`;
    const notes = [subject, "The example is shaded"];
    if (this.clip.omitted_lanes) notes.push(`Rows with the fewest records are left out (${this.clip.omitted_lanes})`);
    if (end > start + duration) notes.push("Only its start is played");
    if (lanes.some(({ marks, count }) => count > marks.length)) notes.push("Crowded rows are thinned");
    if (!this.bodies.length && !traces.length && !lanes.some(({ count }) => count)) notes.push("Nothing was recorded");
    return `${notes.join(". ")}.`;
  }

  hide() {
    if (this.isPlaying) this.#setPlaying(false);
    this.root.hidden = true;
  }

  seek(time) {
    this.time = Math.min(this.clip.duration, Math.max(0, time));
    this.#setPlaying(false);
  }

  togglePlayback() {
    if (this.time >= this.clip.duration) this.time = 0;
    this.#setPlaying(!this.isPlaying);
  }

  #setPlaying(isPlaying) {
    if (isPlaying && activePlayer !== this) activePlayer?.#setPlaying(false);
    if (isPlaying) activePlayer = this;
    this.isPlaying = isPlaying;
    this.playButton.textContent = isPlaying ? "Pause" : "Play";
    cancelAnimationFrame(this.frame);
    this.#draw();
    if (isPlaying) this.#scheduleFrame(performance.now());
  }

  #scheduleFrame(previous) {
    this.frame = requestAnimationFrame((now) => {
      const elapsed = Math.min(0.25, Math.max(0, now - previous) / 1000); // A hidden tab gets no frames.
      this.time += elapsed * this.speed.value;
      if (this.time >= this.clip.duration) return this.seek(this.clip.duration);
      this.#draw();
      this.#scheduleFrame(now);
    });
  }

  #draw() {
    const { clip, clipSet, bodies } = this;
    this.time = this.video.synchronise(this.time, Number(this.speed.value), this.isPlaying);
    const { time } = this;
    if (bodies.length) drawStage(new CanvasPainter(this.stage), clipSet, clip, bodies, time);
    drawTimeline(new CanvasPainter(this.timeline), clipSet, clip, time);
    this.slider.value = (this.slider.max * time) / clip.duration;
    const seconds = clip.start + time;
    this.clock.textContent = clipSet.timezone ? formatInstant(seconds, clipSet.timezone) : formatElapsed(seconds);
    const current = clip.lanes.flatMap(({ name, marks }) =>
      marks
        .filter(
          ([start, end, behaviour]) => behaviour && start <= time && time < Math.max(end, start + clip.duration / 20),
        )
        .filter(([start, end]) => end === start || time < end)
        .map(([, , behaviour, detail]) => `${name}: ${behaviour}${detail}`),
    );
    this.labels.textContent = current.join(" · ");
  }
}
