// What each button and key does. A button names its command in `data-command`.

import { buttonFor, element, find, press } from "./dom.js";

/**
 * @import { Navigation } from "./navigation.js"
 * @import { QuestionCard } from "./panels/question.js"
 * @import { Server } from "./server.js"
 * @import { Tools } from "./tools.js"
 * @typedef {{ run: () => void, keys?: string[], help?: string, repeats?: boolean }} Command
 */

/**
 * @param {Server} server
 * @param {Navigation} navigation
 * @param {Tools} tools
 * @returns {Record<string, Command>}
 */
export function commandsFor(server, navigation, tools) {
  /** @type {(action: string, details?: object) => () => void} */
  const act = (action, details) => () => server.act(action, details);
  const newObject = () => {
    if (!["brush", "lasso"].includes(tools.tool)) tools.use("click");
    server.act("new_object");
  };
  const leave = () => {
    if (tools.cancel()) return;
    const { asking, marking, selection } = server.state;
    if (tools.tool === "join" || tools.tool === "split") tools.use("select");
    else if (asking || marking || selection) server.act("leave");
    else if (tools.tool === "click") navigation.endSection();
    else tools.use("click");
  };
  /** @param {"join" | "split"} tool */
  const mend = (tool) => () => tools.use(server.state.selection && tools.tool !== tool ? tool : "select");
  const help = find("#help", HTMLDialogElement);
  return {
    click: { run: () => tools.use("click"), keys: ["V"], help: "Label single points" },
    brush: { run: () => tools.use("brush"), keys: ["B"], help: "Paint what is visible" },
    smaller: { run: () => tools.resizeBrush(0.8), keys: ["["], help: "Smaller brush", repeats: true },
    larger: { run: () => tools.resizeBrush(1.25), keys: ["]"], help: "Larger brush", repeats: true },
    lasso: { run: () => tools.use("lasso"), keys: ["L"], help: "Label what is visible in an outline" },
    undo: { run: act("undo"), keys: ["Z", "Ctrl+Z"], help: "Undo" },
    redo: { run: act("redo"), keys: ["Y", "Ctrl+Y", "Ctrl+Shift+Z"], help: "Redo" },
    next: { run: act("next_question"), keys: ["N"], help: "Suggest a point, or skip it" },
    leave: { run: leave, keys: ["Escape"], help: "Stop what is in hand" },
    "new-object": { run: newObject, keys: ["O"], help: "Mark a new object" },
    select: { run: () => tools.use("select"), keys: ["S"], help: "Select an object" },
    join: { run: mend("join"), keys: ["J"], help: "Join others to the selected object" },
    split: { run: mend("split"), keys: ["K"], help: "Split parts off it" },
    isolate: { run: act("isolate_object"), keys: ["I"], help: "Show it alone" },
    doubtful: { run: act("next_doubtful"), keys: ["D"], help: "Go to the next doubtful object" },
    top: { run: () => navigation.look("top"), keys: ["T"], help: "View from above" },
    side: { run: () => navigation.look("side"), keys: ["E"], help: "View from the side, or the next side" },
    free: { run: () => navigation.look("free"), keys: ["F"], help: "Free view" },
    home: { run: () => navigation.home(), keys: ["H"], help: "Show the whole scan" },
    section: { run: () => tools.use("section"), keys: ["X"], help: "Cut a cross-section" },
    forward: {
      run: () => navigation.stepSection(1),
      keys: ["ArrowUp"],
      help: "Step it forward",
      repeats: true,
    },
    back: { run: () => navigation.stepSection(-1), keys: ["ArrowDown"], help: "Step it back", repeats: true },
    flip: { run: act("flip_colours"), keys: ["C"], help: "Flip between the scan and the prediction" },
    labels: { run: act("toggle_labels"), keys: ["P"], help: "Show or hide your labels" },
    help: { run: () => help.showModal(), keys: ["?"], help: "List the keys" },
    "end-section": { run: () => navigation.endSection() },
    "hide-object": { run: act("hide_object") },
    "show-all": { run: act("show_all") },
    suggest: { run: act("next_question", { kind: "suggestion" }) },
    audit: { run: act("next_question", { kind: "audit" }) },
    places: { run: act("next_question", { kind: "place" }) },
    previous: { run: act("previous_question") },
    keep: { run: act("keep_prediction") },
    export: { run: act("export") },
  };
}

/**
 * Connect the buttons and keys. A class's key answers the question, if there is one.
 * @param {Record<string, Command>} commands
 * @param {Server} server
 * @param {QuestionCard} card
 */
export function bind(commands, server, card) {
  for (const button of document.querySelectorAll("button[data-command]")) {
    const { run, keys, help } = commands[button.getAttribute("data-command") ?? ""];
    if (keys && !button.hasAttribute("title")) button.setAttribute("title", `${help} (${shown(keys[0])})`);
    button.addEventListener("click", run);
  }
  for (const { keys, help } of Object.values(commands)) {
    if (keys && help) find("#keys").append(element("dt", shown(keys[0])), element("dd", help));
  }
  addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.matches("[type=text], [type=number]");
    if (typing || document.querySelector("dialog[open]")) return;
    const key = keyOf(event);
    const command = Object.values(commands).find(({ keys }) => keys?.includes(key));
    const digit =
      command || event.ctrlKey || event.metaKey || event.altKey ? "" : event.code.replace("Digit", ""); // a French keyboard types digits with Shift
    const picked = server.state.classes.find((each) => each.key && [key, digit].includes(each.key));
    if (!command && !picked) return;
    event.preventDefault();
    if (event.repeat && !command?.repeats) return;
    if (picked) card.pick(picked.number);
    else command?.run();
  });
}

/**
 * Keep the buttons for a set of choices in step with the one that is in use.
 * @param {string[]} choices
 * @param {string} chosen
 */
export function showChoice(choices, chosen) {
  for (const choice of choices) press(buttonFor(choice), choice === chosen);
}

/** @param {KeyboardEvent} event */
function keyOf({ key, ctrlKey, metaKey, shiftKey, altKey }) {
  const name = key.length === 1 ? key.toUpperCase() : key;
  const held = (ctrlKey && !altKey) || metaKey; // AltGr, which types brackets on many keyboards, is both
  return held ? `Ctrl+${shiftKey ? "Shift+" : ""}${name}` : name;
}

/** @param {string} key */
function shown(key) {
  return { Escape: "Esc", ArrowUp: "↑", ArrowDown: "↓" }[key] ?? key;
}
