// How the points are drawn: their colours with a legend, their size and lighting, and what is cut away.

import { buttonFor, element, find, press, stamp } from "../dom.js";
import { oneAtATime } from "../server.js";

/**
 * @import { Legend } from "../types"
 * @import { Style } from "../draw/renderer.js"
 * @import { Viewport } from "../draw/viewport.js"
 * @import { Server } from "../server.js"
 */

/** @param {Server} server */
export function showLooks(server) {
  const choice = find("#look", HTMLSelectElement);
  server.watchPart(
    ({ looks }) => looks,
    ({ model, scan, fields }) => {
      /** @type {(label: string, options: HTMLOptionElement[]) => HTMLElement} */
      const group = (label, options) => {
        const made = Object.assign(document.createElement("optgroup"), { label });
        made.append(...options);
        return made;
      };
      const own = [
        ...scan.map((name) => new Option(name)),
        ...fields.map(([look, name]) => new Option(name, look)),
      ];
      const predicted = model.map((name) => new Option(name));
      choice.replaceChildren(group("The model's", predicted), group("The scan's", own));
    },
  );
  choice.addEventListener("change", () => {
    server.act("colour_by", { look: choice.value });
    choice.blur();
  });
  server.watch(({ look, showsLabels }) => {
    if (document.activeElement !== choice) choice.value = look;
    press(buttonFor("labels"), showsLabels);
  });
  server.watchPart(
    ({ legend }) => legend,
    (legend) => find("#legend").replaceChildren(...legendParts(server, legend)),
  );
}

/**
 * @param {Viewport} viewport
 * @param {Style} style
 */
export function showStyle(viewport, style) {
  const size = find("#point-size", HTMLInputElement);
  size.addEventListener("input", () => {
    style.pointSize = 2 ** size.valueAsNumber;
    viewport.moved();
  });
  const lighting = find("#lighting");
  lighting.addEventListener("click", () => {
    style.lighting = !style.lighting;
    press(lighting, style.lighting);
    viewport.redraw();
  });
}

/**
 * @param {Server} server
 * @param {Viewport} viewport
 */
export function showCuts(server, viewport) {
  const { cut } = viewport;
  for (const end of /** @type {const} */ (["lowest", "highest"])) {
    const slider = find(`#${end}`, HTMLInputElement);
    const open = cut[end];
    slider.addEventListener("input", () => {
      const { box, datum, unit } = server.state.scan;
      const [share, span] = [slider.valueAsNumber, box[1][2] - box[0][2]];
      const isOpen = slider.value === slider.defaultValue;
      cut[end] = isOpen ? open : box[0][2] + share * span;
      find(`#${end} + output`).textContent = isOpen
        ? ""
        : `${(cut[end] + datum).toFixed(span > 10 ? 1 : 2)} ${unit}`;
      viewport.moved();
    });
  }

  const headroom = find("#headroom", HTMLInputElement);
  headroom.value = String(server.state.headroom[0]);
  headroom.addEventListener(
    "input",
    oneAtATime(() => server.act("cut_over_ground", { share: headroom.valueAsNumber })),
  );
  server.watch((state) => {
    find("#headroom + output").textContent = state.headroom[1];
  });

  const thickness = find("#thickness", HTMLInputElement);
  thickness.addEventListener("change", () => {
    if (cut.section && thickness.valueAsNumber > 0) cut.section.thickness = thickness.valueAsNumber;
    thickness.blur();
    viewport.jumped();
  });
  viewport.addEventListener("rest", () => {
    find("#section").hidden = !cut.section;
    find("#section .unit").textContent = server.state.scan.unit;
    if (cut.section) thickness.value = String(cut.section.thickness);
  });
}

/**
 * @param {Server} server
 * @param {Legend} legend
 */
function legendParts(server, { note, ramp, ticks = [], entries = [], hidden = [] }) {
  if (note) return [element("p", note)];
  if (ramp) {
    const bar = stamp("#ramp");
    bar.style.setProperty("--ramp", ramp.join());
    bar.append(...ticks.map((tick) => element("span", tick)));
    return [bar];
  }
  return entries.map(({ value, name, colour }) => {
    const entry = stamp("#legend-entry");
    entry.style.setProperty("--colour", colour);
    entry.append(name);
    press(entry, !hidden.includes(value));
    entry.addEventListener("click", () => server.act("toggle_value", { value }));
    return entry;
  });
}
