// Videos that the reader chooses from their disk. They are read through object URLs, and never leave the browser.

import { appendElement } from "./dom.js";

const MAX_PLAYBACK_RATE = 16;
const MAX_DRIFT_SECONDS = 0.25;
const sourcesBySession = new Map(); // Shared by all players.
const chosenFiles = [];

// Return the last chosen file whose name, without its extension, is `session` or has it between separators.
function findFile(session) {
  const normaliseName = (name) =>
    ` ${name
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, " ")
      .trim()} `;
  const getStem = (file) => normaliseName(file.name.replace(/\.\w+$/, ""));
  const key = normaliseName(session);
  return (
    chosenFiles.findLast((file) => getStem(file) === key) ?? chosenFiles.findLast((file) => getStem(file).includes(key))
  );
}

// Format seconds from 1970 as YYYY-MM-DD HH:MM:SS in `timeZone`.
export function formatInstant(seconds, timeZone) {
  return new Date(seconds * 1000).toLocaleString("sv", { timeZone });
}

export class VideoTrack {
  // `onChange` is called when the video, or its alignment with the clip, changes.
  constructor(screen, controls, timezone, onChange) {
    Object.assign(this, { timezone, onChange });
    this.element = appendElement("video", { muted: true, playsInline: true, hidden: true }, screen);
    const label = appendElement("label", { textContent: "Video " }, controls);
    const input = appendElement("input", { type: "file", accept: "video/*", multiple: true }, label);
    this.startLabel = appendElement("label", { textContent: `Video starts at (${timezone ?? "s"}) ` }, controls);
    const startType = timezone ? { type: "datetime-local", step: 1 } : { type: "number", step: "any" };
    this.startInput = appendElement("input", startType, this.startLabel);
    this.message = appendElement("span", { className: "small", role: "status" }, controls);
    input.onchange = () => this.#addFiles([...input.files], input);
    this.startInput.onchange = () => this.#readStart();
    this.element.onloadedmetadata = onChange;
    this.element.onerror = onChange;
  }

  #getSessionKey() {
    return this.clip.session || (this.timezone ? "" : this.clip.animal);
  }

  #addFiles(files, input) {
    chosenFiles.push(...files);
    if (files.length === 1) this.#setSource(files[0]);
    input.value = "";
    this.setClip(this.clip);
    this.onChange();
  }

  #setSource(file) {
    const source = { name: file.name, url: URL.createObjectURL(file), start: this.timezone ? null : 0 };
    sourcesBySession.set(this.#getSessionKey(), source);
  }

  // Return the seconds by which local time is ahead of UTC during the clip.
  #getUtcOffset() {
    const instant = Math.floor(this.clip.start);
    return Date.parse(`${formatInstant(instant, this.timezone).replace(" ", "T")}Z`) / 1000 - instant;
  }

  #readStart() {
    const value = this.startInput.valueAsNumber;
    if (Number.isNaN(value)) return;
    this.source.start = this.timezone ? value / 1000 - this.#getUtcOffset() : value;
    this.onChange();
  }

  setClip(clip) {
    this.clip = clip;
    const key = this.#getSessionKey();
    const file = !sourcesBySession.has(key) && key && findFile(key);
    if (file) this.#setSource(file);
    this.source = sourcesBySession.get(key);
    this.startLabel.hidden = !this.source;
    if (!this.source) return;
    if (this.element.src !== this.source.url) this.element.src = this.source.url;
    const { start } = this.source;
    if (start === null) this.startInput.value = "";
    else this.startInput.valueAsNumber = this.timezone ? (start + this.#getUtcOffset()) * 1000 : start;
  }

  #findProblem(position) {
    const { source, element } = this;
    if (element.error) return `This browser cannot play ${source.name}. Convert it to MP4 (H.264) or WebM.`;
    if (source.start === null) return `Enter the date and time of the first frame of ${source.name}.`;
    return position < 0 || position > element.duration ? `${source.name} does not cover this time.` : null;
  }

  // Bring the video to `time`, in seconds into the clip. While the video plays, return its own time, which the
  // player adopts so that the two cannot drift apart; otherwise return `time`.
  synchronise(time, speed, isPlaying) {
    const { element, source } = this;
    const offset = this.clip.start - source?.start;
    const problem = source && this.#findProblem(offset + time);
    const message = problem ?? source?.name ?? "";
    if (this.message.textContent !== message) this.message.textContent = message;
    element.hidden = !source || Boolean(problem);
    const canPlay = !element.hidden && isPlaying && speed <= MAX_PLAYBACK_RATE;
    if (!canPlay) element.pause();
    if (element.hidden || !element.readyState) return time;
    const drift = Math.abs(element.currentTime - offset - time);
    const needsSeek = drift > (canPlay ? MAX_DRIFT_SECONDS * Math.max(1, speed) : 0.001);
    if (needsSeek && !(isPlaying && element.seeking)) element.currentTime = offset + time;
    if (!canPlay) return time;
    element.playbackRate = speed;
    if (element.paused) element.play().catch(() => {}); // It rejects when a pause or a new source interrupts it.
    return element.currentTime - offset;
  }
}
