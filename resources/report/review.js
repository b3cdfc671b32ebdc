// Label clips one by one, from Section.add_review. Answers are kept in localStorage, and saved as a file of events.

import { appendButton, appendElement, buildFileName, formatCount } from "./dom.js";
import { saveCsv } from "./download.js";
import { ClipPlayer } from "./player.js";

const SHORTCUT_KEYS = [..."1234567890"];
const HELP =
  "Click here or tab to it, then use the keys: a digit gives that label, Enter accepts the suggestion, " +
  "← and → step without answering, Space plays or pauses, and Delete removes the answer.";

export class ClipReview {
  constructor(element, data) {
    Object.assign(this, { element, data, clips: data.clips.clips.filter(Boolean) }); // Only the last can be dropped.
    this.storageKey = `ethomine review ${location.pathname} ${element.closest("section").dataset.name}`;
    this.answers = this.#loadAnswers();
    this.behaviours = [...new Set([...data.behaviours, ...Object.values(this.answers)])];
    this.root = Object.assign(element.querySelector(".drawing"), { tabIndex: 0, role: "group", ariaLabel: "Review" });
    this.root.onkeydown = (event) => this.#handleKey(event);
    this.status = appendElement("p", { role: "status", className: "progress" }, this.root);
    this.player = new ClipPlayer(appendElement("div", {}, this.root), data.clips);
    this.choices = appendElement("div", { className: "controls" }, this.root);
    this.#addControls(appendElement("div", { className: "controls" }, this.root));
    appendElement("p", { className: "small", textContent: HELP }, this.root);
    const firstUnanswered = this.clips.findIndex((clip) => !(this.#getAnswerKey(clip) in this.answers));
    this.#showClip(Math.max(0, firstUnanswered), false);
  }

  #addControls(controls) {
    appendButton("Previous", () => this.#showClip(this.index - 1), controls);
    appendButton("Next", () => this.#showClip(this.index + 1), controls);
    const input = appendElement("input", { placeholder: "New label, then Enter", ariaLabel: "New label" }, controls);
    input.onkeydown = ({ key }) => {
      const behaviour = input.value.trim();
      if (key !== "Enter" || !behaviour) return;
      if (!this.behaviours.includes(behaviour)) this.behaviours.push(behaviour);
      input.value = "";
      this.#recordAnswer(behaviour);
    };
    this.saveButton = appendButton("Save labels", () => this.#saveAnswers(), controls);
    const clearAnswers = () => {
      if (!confirm("Remove all answers from this browser? Files that you saved are not changed.")) return;
      this.answers = {};
      this.#storeAnswers();
      this.#showClip(0, false);
    };
    appendButton("Clear answers", clearAnswers, controls);
  }

  // An answer is keyed by the first four cells of its row, so that it outlives the report that asked for it.
  #getAnswerKey({ session, animal, time, end }) {
    const formatTime = (seconds) =>
      this.data.clips.timezone ? new Date(Math.round(seconds * 1000)).toISOString() : Number(seconds.toFixed(6));
    return JSON.stringify([session, animal, formatTime(time), formatTime(end)]);
  }

  #loadAnswers() {
    try {
      return JSON.parse(localStorage.getItem(this.storageKey)) ?? {};
    } catch {
      this.isVolatile = true;
      return {};
    }
  }

  #storeAnswers() {
    try {
      localStorage.setItem(this.storageKey, JSON.stringify(this.answers));
    } catch {
      this.isVolatile = true;
    }
  }

  // Record `behaviour` for the current clip and advance, or remove its answer if `behaviour` is null.
  #recordAnswer(behaviour) {
    if (!this.isVolatile) this.answers = this.#loadAnswers(); // Another tab may have added answers.
    const key = this.#getAnswerKey(this.clips[this.index]);
    if (behaviour === null) delete this.answers[key];
    else this.answers[key] = behaviour;
    this.#storeAnswers();
    this.root.focus({ preventScroll: true });
    if (behaviour === null || this.index + 1 === this.clips.length) this.#renderChoices();
    else this.#showClip(this.index + 1);
  }

  #showClip(index, autoplay = true) {
    this.index = Math.min(this.clips.length - 1, Math.max(0, index));
    this.player.showClip(this.index, { autoplay });
    this.#renderChoices();
  }

  #renderChoices() {
    const { index, data } = this;
    const answer = this.answers[this.#getAnswerKey(this.clips[index])];
    const [suggestion, confidence] = [data.suggestions[index], data.confidences[index]];
    const answerCount = Object.keys(this.answers).length;
    const parts = [`Clip ${index + 1} of ${this.clips.length}`];
    if (suggestion)
      parts.push(`Suggested: ${suggestion}${confidence === null ? "" : ` (${Math.round(100 * confidence)}%)`}`);
    parts.push(`${formatCount(answerCount, "answer")} so far`);
    if (this.isVolatile) parts.push("This browser does not keep answers: save them before you close the page");
    this.status.textContent = `${parts.join(". ")}.`;
    this.saveButton.disabled = !answerCount;
    this.choices.replaceChildren();
    for (const [position, behaviour] of this.behaviours.entries()) {
      const button = appendButton(behaviour, () => this.#recordAnswer(behaviour), this.choices);
      button.ariaPressed = behaviour === answer;
      if (position < SHORTCUT_KEYS.length)
        button.prepend(appendElement("kbd", { textContent: SHORTCUT_KEYS[position] }, button));
    }
  }

  #handleKey(event) {
    const { key, target } = event;
    const isButtonKey = target.matches("button") && [" ", "Enter"].includes(key);
    if (event.ctrlKey || event.metaKey || event.altKey || isButtonKey || target.matches("input, select")) return;
    const behaviour = key === "Enter" ? this.data.suggestions[this.index] : this.behaviours[SHORTCUT_KEYS.indexOf(key)];
    if (behaviour) {
      if (!event.repeat) this.#recordAnswer(behaviour);
    } else if (key === "ArrowLeft" || key === "ArrowRight") {
      this.root.focus({ preventScroll: true });
      this.#showClip(this.index + (key === "ArrowLeft" ? -1 : 1));
    } else if (key === "Delete" || key === "Backspace") this.#recordAnswer(null);
    else if (key === " ") this.player.togglePlayback();
    else return;
    event.preventDefault();
  }

  // Names are not escaped for spreadsheets, since they must match those of the recording when the file is read.
  #saveAnswers() {
    const rows = Object.entries(this.answers).map(([key, behaviour]) => [...JSON.parse(key), behaviour, "review"]);
    const header = ["session", "animal", "time", "end", "behaviour", "origin"];
    saveCsv(buildFileName(this.element, "review", "csv"), [header, ...rows]);
  }
}
