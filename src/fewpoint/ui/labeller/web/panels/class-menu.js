// Renaming, recolouring, merging and deleting one class.

import { find } from "../dom.js";

/** @import { Server } from "../server.js" */

export class ClassMenu {
  #server;
  #number = 0;
  #dialog = find("#class-menu", HTMLDialogElement);
  #name = find("#class-name", HTMLInputElement);
  #colour = find("#class-colour", HTMLInputElement);
  #key = find("#class-key", HTMLSelectElement);
  #objects = find("#class-objects", HTMLInputElement);
  #merge = find("#class-merge", HTMLSelectElement);

  /** @param {Server} server */
  constructor(server) {
    this.#server = server;
    this.#key.append(...server.state.keys.map((key) => new Option(key)));
    /** @type {(selector: string, type: string, action: string, details?: () => object) => void} */
    const on = (selector, type, action, details) =>
      find(selector).addEventListener(type, (event) => {
        event.preventDefault();
        server.act(action, { number: this.#number, ...details?.() });
        this.#dialog.close();
      });
    on("#class-menu form", "submit", "edit_class", () => ({
      name: this.#name.value,
      colour: this.#colour.value,
      objects: this.#objects.checked,
      ...(this.#key.disabled ? {} : { key: this.#key.value }),
    }));
    on("#class-merge", "change", "edit_class", () => ({ name: this.#merge.value }));
    on("#class-isolate", "click", "isolate_class");
    on("#class-delete", "click", "delete_class");
    this.#dialog.addEventListener(
      "pointerdown",
      ({ target }) => target === this.#dialog && this.#dialog.close(),
    );
  }

  /**
   * @param {number} number
   * @param {HTMLElement} row What it opens beside.
   */
  open(number, row) {
    const { classes } = this.#server.state;
    const entry = classes.find((each) => each.number === number);
    if (!entry) return;
    this.#number = number;
    this.#name.value = entry.name;
    this.#colour.value = entry.colour;
    this.#key.value = entry.key;
    this.#objects.checked = entry.objects;
    const others = classes.filter((each) => each.listed && each !== entry);
    this.#merge.replaceChildren(
      new Option("another class…", ""),
      ...others.map(({ name }) => new Option(name)),
    );
    for (const control of [this.#key, this.#merge, find("#class-delete", HTMLButtonElement)]) {
      control.disabled = !entry.listed;
    }
    this.#dialog.showModal();
    const { right, top } = row.getBoundingClientRect();
    this.#dialog.style.left = `${right + 6}px`;
    this.#dialog.style.top = `${Math.max(8, Math.min(top, innerHeight - this.#dialog.offsetHeight - 8))}px`;
    this.#name.select();
  }
}
