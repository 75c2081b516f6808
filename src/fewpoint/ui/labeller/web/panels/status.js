// Saying in words how things stand, and what to do next.

import { showChoice } from "../commands.js";
import { buttonFor, element, find, press } from "../dom.js";
import { countPoints } from "../draw/viewport.js";

/**
 * @import { Viewport } from "../draw/viewport.js"
 * @import { Navigation } from "../navigation.js"
 * @import { Scene } from "../scene.js"
 * @import { Server } from "../server.js"
 * @import { Tool, Tools } from "../tools.js"
 */

/** @type {Partial<Record<Tool, string>>} */
const TOOL_PROMPTS = {
  section: "Drag a line across the scan to cut a section along it.",
  select: "Click an object to see it whole.",
  join: "Click what belongs to the selected object. Esc stops.",
  split: "Click a part that is another object. Esc stops.",
};
const NOTICE_TIME = 7000; // milliseconds

/**
 * @param {Server} server
 * @param {Viewport} viewport
 * @param {Scene} scene
 */
export function showStatus(server, viewport, scene) {
  const show = () => {
    const { state, trouble, unsaved } = server;
    const waiting = unsaved > 0 || scene.loading || viewport.drawing || viewport.moving;
    say("#saved", unsaved ? "busy" : "done", unsaved ? "Saving…" : state.saved);
    if (trouble) say("#prediction", "failed", "What you see may be out of date.");
    else say("#prediction", ...state.prediction);
    say("#export", ...state.export);
    say("#trouble", "failed", trouble);
    const [drawn, all] = [countPoints(scene.nodes), state.scan.count].map((count) =>
      count.toLocaleString("en"),
    );
    find("#drawn").textContent = drawn === all ? `${all} points` : `${drawn} of ${all} points drawn`;
    viewport.element.setAttribute("aria-busy", String(waiting || state.prediction[0] === "busy"));
  };
  for (const source of [viewport, scene]) source.addEventListener("busy", show);
  server.addEventListener("link", show);
  server.watch(show);
  addEventListener("beforeunload", (event) => server.unsaved && event.preventDefault());

  server.watch((state) => {
    document.title = `${state.scan.name} · fewpoint`;
    find("#scan-name").textContent = state.scan.name;
    find("#audited").textContent = state.audited;
    buttonFor("undo").disabled = !state.canUndo;
    buttonFor("redo").disabled = !state.canRedo;
    buttonFor("export").disabled = state.export[0] === "busy";
    buttonFor("places").hidden = !state.places;
    press(buttonFor("new-object"), state.marking);
  });
}

/** @param {Server} server */
export function showNotices(server) {
  let [told] = server.state.notice;
  let timer = 0;
  /** @type {(text: string, isError: boolean) => void} */
  const tell = (text, isError) => {
    say("#notice", isError ? "failed" : "done", text);
    clearTimeout(timer);
    timer = setTimeout(() => say("#notice", "done", ""), NOTICE_TIME * (isError ? 2 : 1));
  };
  server.addEventListener("refusal", (event) => tell(/** @type {CustomEvent} */ (event).detail, true));
  server.watch(({ notice: [serial, text, isError] }) => {
    if (serial !== told) tell(text, isError);
    told = serial;
  });
  find("#notice").addEventListener("click", () => say("#notice", "done", ""));
}

/**
 * The tool and the view in use, the prompt, and the selected object.
 * @param {Server} server
 * @param {Viewport} viewport
 * @param {Navigation} navigation
 * @param {Tools} tools
 */
export function showModes(server, viewport, navigation, tools) {
  const show = () => {
    const { prompt, selection, asking } = server.state;
    const isDone = asking || (selection && tools.tool === "select");
    showChoice(["click", "brush", "lasso", "section", "select", "join", "split"], tools.tool);
    showChoice(["top", "side", "free"], navigation.view);
    find("#prompt").textContent = isDone ? "" : (TOOL_PROMPTS[tools.tool] ?? prompt);
    viewport.redrawOverlay();
  };
  tools.addEventListener("change", show);
  viewport.addEventListener("rest", show);
  server.watch(show);
  server.watchPart(
    ({ selection }) => selection,
    (selection) => {
      find("#object").hidden = !selection;
      find("#object .title").textContent = selection?.title ?? "";
      find("#object ul").replaceChildren(...(selection?.facts ?? []).map((fact) => element("li", fact)));
      find("#object .row").hidden = !selection?.facts.length;
      press(buttonFor("isolate"), Boolean(selection?.isolated));
    },
  );
}

/**
 * @param {string} selector
 * @param {string} state
 * @param {string} text
 */
export function say(selector, state, text) {
  const line = find(selector);
  line.dataset.state = state;
  if (line.textContent !== text) Object.assign(line, { textContent: text, title: text });
}
