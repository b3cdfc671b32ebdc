// A table, from Section.add_table. Filtering, sorting and saving cover all rows, not only those rendered.

import { appendButton, appendElement, appendMenu, buildFileName, formatCount } from "./dom.js";
import { escapeFormula, saveCsv } from "./download.js";
import { ClipPlayer } from "./player.js";
import { getLinkSelection } from "./selection.js";

const MIN_FILTERED_ROWS = 13;
const collator = new Intl.Collator("en", { numeric: true });

// Return the rows that match `query` by the strictest rule that any row meets: the phrase at the start of a
// word, each word at the start of a word, or each word anywhere. So "male" does not find "female".
function searchRows(rows, getText, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return rows;
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const wordStart = "(?<![\\p{L}\\p{N}])";
  const rules = [[wordStart + escaped.join("[ \\u00a0]")], escaped.map((word) => wordStart + word), escaped];
  for (const rule of rules) {
    const patterns = rule.map((source) => new RegExp(source, "u"));
    const matches = rows.filter((row) => patterns.every((pattern) => pattern.test(getText(row))));
    if (matches.length) return matches;
  }
  return [];
}

export class DataTable {
  #searchTexts = [];

  constructor(element, data) {
    Object.assign(this, { element, data, body: element.querySelector("tbody"), query: "" });
    this.limit = this.pageSize = Number(element.dataset.pageSize);
    this.order = Array.from({ length: data.shown }, (_, row) => row);
    this.selection = data.link && data.shown ? getLinkSelection(element, data.link) : null;
    this.status = element.querySelector("[role=status]");
    this.#addControls();
    if (data.clips) {
      appendElement("th", { textContent: "Clip" }, element.querySelector("thead tr"));
      this.player = new ClipPlayer(appendElement("div", { hidden: true }, element), data.clips);
    }
    if (this.selection) this.selection.subscribe(() => this.#showSelection());
    else this.#renderRows();
  }

  #addControls() {
    const { data, element } = this;
    const controls = element.querySelector(".controls");
    if (data.follows && this.selection) {
      const options = [...new Set(data.keys)].map((key) => [key, data.labels[key] ?? key]);
      this.menu = appendMenu("Rows to show", options, () => this.selection.select(this.menu.value), controls);
    } else if (data.shown >= MIN_FILTERED_ROWS) {
      const properties = { type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows" };
      appendElement("input", properties, controls).oninput = ({ target }) => {
        Object.assign(this, { query: target.value, limit: this.pageSize });
        this.#renderRows();
      };
    }
    for (const header of element.querySelectorAll("th")) {
      header.onclick = () => this.#sortRows(header);
    }
    const actions = element.querySelector(".actions");
    const showMoreRows = () => {
      this.limit += 5 * this.pageSize;
      this.#renderRows();
    };
    this.moreButton = appendButton("Show more", showMoreRows, actions);
    appendButton("CSV", () => this.#saveRows(), actions, "Save as CSV");
  }

  #getSelectedKey() {
    return this.selection.value ?? this.data.keys[0];
  }

  #showSelection() {
    if (this.menu) this.menu.value = this.#getSelectedKey();
    if (this.menu) this.player?.hide();
    if (this.menu || !this.rows) this.#renderRows();
    else this.#markSelectedRows();
  }

  #markSelectedRows() {
    for (const row of this.body.querySelectorAll("[tabindex]")) {
      row.classList.toggle("selected", row.dataset.key === this.selection.value);
    }
  }

  #sortRows(header) {
    const direction = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.ariaSort = null;
    header.ariaSort = direction > 0 ? "ascending" : "descending";
    const { cells, order: keys } = this.data.columns[header.cellIndex];
    const compareRows = keys ? (a, b) => keys[a] - keys[b] : (a, b) => collator.compare(cells[a], cells[b]);
    this.order.sort((a, b) => !cells[a] - !cells[b] || direction * compareRows(a, b)); // Empty cells go last.
    this.#renderRows();
  }

  #getSearchText(row) {
    this.#searchTexts[row] ??= this.data.columns.map(({ cells }) => cells[row].toLowerCase()).join("\n");
    return this.#searchTexts[row];
  }

  #renderRows() {
    this.rows = this.menu
      ? this.order.filter((row) => this.data.keys[row] === this.#getSelectedKey())
      : searchRows(this.order, (row) => this.#getSearchText(row), this.query);
    this.body.replaceChildren(...this.rows.slice(0, this.limit).map((row) => this.#createRow(row)));
    this.moreButton.hidden = this.rows.length <= this.limit;
    this.status.textContent = this.#describeRows();
    this.#markSelectedRows();
  }

  #describeRows() {
    const { data, rows, limit } = this;
    let text = formatCount(rows.length, "row");
    if (this.menu) text += ` for ${data.labels[this.#getSelectedKey()] ?? this.#getSelectedKey()}`;
    else if (this.query.trim()) text = `${rows.length.toLocaleString("en")} of ${formatCount(data.shown, "row")} match`;
    if (rows.length > limit) text += `; the first ${limit.toLocaleString("en")} are shown`;
    if (data.total > data.shown) {
      text += `. The page holds ${data.shown.toLocaleString("en")} of ${formatCount(data.total, "row")}`;
      text += "; the results directory has them all";
    }
    return `${text}.`;
  }

  #createRow(index) {
    const { data } = this;
    const row = document.createElement("tr");
    for (const { cells, order } of data.columns) {
      appendElement("td", { textContent: cells[index], className: order ? "numeric" : "" }, row);
    }
    if (this.selection) row.dataset.key = data.keys[index];
    if (this.selection && !this.menu) {
      Object.assign(row, { tabIndex: 0, onclick: () => this.selection.select(data.keys[index]) });
      row.onkeydown = ({ key, target }) => key === "Enter" && target === row && row.click();
    }
    if (this.player) this.#addPlayButton(row, index);
    return row;
  }

  #addPlayButton(row, index) {
    const playClip = () => {
      for (const other of this.body.rows) other.classList.toggle("playing", other === row);
      this.player.showClip(index);
      this.player.root.scrollIntoView({ block: "nearest" });
    };
    const button = appendButton("▶ Play", playClip, appendElement("td", {}, row), "Play this example");
    if (!this.data.clips.clips[index]) {
      Object.assign(button, { disabled: true, title: "This clip was left out to keep the page under 10 MB." });
    }
  }

  #saveRows() {
    const { columns, caption, keys, labels } = this.data;
    const getValue = ({ cells, order, numeric }, row) => {
      if (!numeric) return cells[row];
      return Math.abs(order[row]) === Number.MAX_VALUE ? order[row] * Infinity : order[row];
    };
    const header = [...(this.menu ? ["Selection"] : []), ...columns.map(({ name }) => name)];
    const rows = this.order.map((row) => [
      ...(this.menu ? [labels[keys[row]] ?? keys[row]] : []),
      ...columns.map((column) => getValue(column, row)),
    ]);
    const escaped = [header, ...rows].map((row) => row.map(escapeFormula));
    saveCsv(buildFileName(this.element, caption, "csv"), escaped);
  }
}
