// Builds and replaces elements. A string always becomes text, whatever a target put in it.

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Child[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @template {Element} T
 * @param {T} element @param {Record<string, string>} attributes @param {Child[]} children
 */
function complete(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...present(children));
  return element;
}

/** @param {string} tag @param {Record<string, string>} [attributes] @param {Child[]} children */
export const html = (tag, attributes = {}, ...children) =>
  complete(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Record<string, string>} attributes @param {Child[]} children */
export const svg = (tag, attributes, ...children) =>
  complete(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

/**
 * Replaces the children if they differ. Focus moves to the new one with the same `data-key`, so
 * that an update never takes the keyboard's place away.
 * @param {HTMLElement} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const fresh = html('div', {}, ...children);
  if (fresh.innerHTML === parent.innerHTML) return;
  const key = parent.querySelector(':focus')?.getAttribute('data-key');
  parent.replaceChildren(...fresh.childNodes);
  const same = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (same instanceof HTMLElement) same.focus({ preventScroll: true });
}

/** Shows the element with this text, or hides it if there is none.
 * @param {string} id @param {string} [text] */
export function say(id, text) {
  fill(byId(id), text);
  byId(id).hidden = !text;
}
