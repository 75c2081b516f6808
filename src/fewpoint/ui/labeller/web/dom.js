// Finding and filling elements. A user's text only ever goes in as text.

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {new () => T} [kind]
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, kind, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof (kind ?? HTMLElement))) throw new Error(`The page has no ${selector}.`);
  return /** @type {T} */ (found);
}

/**
 * A copy of what a template holds.
 * @param {string} selector
 */
export function stamp(selector) {
  const { content } = find(selector, HTMLTemplateElement);
  return /** @type {HTMLElement} */ (find("*", HTMLElement, content).cloneNode(true));
}

/**
 * @param {string} tag
 * @param {string} text
 */
export function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/**
 * @param {Element} button
 * @param {boolean} pressed
 */
export function press(button, pressed) {
  button.setAttribute("aria-pressed", String(pressed));
}

/**
 * The button for a command of `commands.js`.
 * @param {string} command
 */
export function buttonFor(command) {
  return find(`[data-command="${command}"]`, HTMLButtonElement);
}
