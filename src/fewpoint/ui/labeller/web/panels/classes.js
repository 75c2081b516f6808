// The list of classes, and adding to it.

import { buttonFor, find, press, stamp } from "../dom.js";

/**
 * @import { ClassEntry } from "../types"
 * @import { Server } from "../server.js"
 * @import { ClassMenu } from "./class-menu.js"
 * @import { QuestionCard } from "./question.js"
 */

/**
 * @param {Server} server
 * @param {QuestionCard} card
 * @param {ClassMenu} menu
 */
export function showClasses(server, card, menu) {
  /**
   * Rows are kept and updated, so that one is never replaced in the middle of a click.
   * @type {Map<number, HTMLElement>}
   */
  const rows = new Map();

  /** @param {number} number */
  const rowFor = (number) => {
    const row = rows.get(number) ?? stamp("#class-row");
    if (rows.has(number)) return row;
    rows.set(number, row);
    find(".pick", HTMLElement, row).addEventListener("click", () => card.pick(number));
    find(".more", HTMLElement, row).addEventListener("click", () => menu.open(number, row));
    find(".eye", HTMLElement, row).addEventListener("click", (event) => {
      server.act(event.shiftKey ? "isolate_class" : "toggle_class", { number });
    });
    return row;
  };

  server.watch(({ classes, canKeep }) => {
    for (const list of [find("#own-classes"), find("#other-classes")]) {
      const entries = classes.filter(({ listed }) => listed === (list.id === "own-classes"));
      const wanted = entries.map((entry) => fill(rowFor(entry.number), entry));
      const same =
        wanted.length === list.children.length && wanted.every((row, at) => row === list.children[at]);
      if (!same) list.replaceChildren(...wanted);
    }
    buttonFor("keep").hidden = !canKeep;
    find("#classes h3").hidden = classes.every(({ listed }) => listed);
  });

  const name = find("#new-class", HTMLInputElement);
  find("#add-class").addEventListener("submit", (event) => {
    event.preventDefault();
    server.act("add_classes", { names: name.value });
    name.value = "";
    name.blur();
  });
  const standard = find("#standard", HTMLSelectElement);
  standard.append(...server.state.standard.map(([code, each]) => new Option(`${code} ${each}`, each)));
  standard.addEventListener("change", () => {
    server.act("add_classes", { names: standard.value });
    standard.value = "";
    standard.blur();
  });
  server.watch(({ hidesSome }) => {
    buttonFor("show-all").hidden = !hidesSome;
  });
}

/**
 * @param {HTMLElement} row
 * @param {ClassEntry} entry
 */
function fill(row, { name, meaning, colour, code, key, chosen, labels, share, objects, hidden }) {
  /** @param {string} selector */
  const part = (selector) => find(selector, HTMLElement, row);
  const facts = [
    code === null ? "" : `code ${code}`,
    share === null ? "" : `${share < 0.001 ? "<0.1" : (100 * share).toFixed(share < 0.1 ? 1 : 0)}%`,
    objects ? "objects" : "",
  ];
  const texts = {
    kbd: key,
    ".name": `${name} ${meaning}`.trim(),
    ".facts": facts.filter(Boolean).join(" · "),
    ".labels": labels ? labels.toLocaleString("en") : "",
  };
  for (const [selector, text] of Object.entries(texts)) {
    if (part(selector).textContent !== text) part(selector).textContent = text;
  }
  row.style.setProperty("--colour", colour);
  part(".pick").title = texts[".name"];
  press(part(".pick"), chosen);
  press(part(".eye"), hidden);
  return row;
}
