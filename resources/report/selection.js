// Blocks of one section that link the same column share a selection: the last value chosen.

class LinkSelection {
  value = null;
  #listeners = [];

  select(value) {
    this.value = value;
    for (const listener of this.#listeners) listener(value);
  }

  subscribe(listener) {
    this.#listeners.push(listener);
    listener(this.value);
  }
}

const selections = new Map();

export function getLinkSelection(element, link) {
  const key = `${element.closest("section").id} ${link}`;
  if (!selections.has(key)) selections.set(key, new LinkSelection());
  return selections.get(key);
}
