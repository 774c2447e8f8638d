// Builds and updates elements. A string always becomes text, whatever a target put in it.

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

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element && node.getAttribute('data-key')) || node.nodeName;

/** @param {Node} old @param {Node} fresh Of the same key. */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const { name } of [...old.attributes])
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  patchChildren(old, [...fresh.childNodes]);
}

/** @param {Element} parent @param {Node[]} children */
function patchChildren(parent, children) {
  /** By key, last first. @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const old of [...parent.childNodes].reverse())
    if (!spare.get(keyOf(old))?.push(old)) spare.set(keyOf(old), [old]);
  const nodes = children.map((fresh) => {
    const old = spare.get(keyOf(fresh))?.pop();
    if (old) patch(old, fresh);
    return old ?? fresh;
  });
  for (const old of [...spare.values()].flat()) old.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * Changes the children in place until they equal these, so that an update takes away neither a
 * click that has begun nor the keyboard's place. Elements are matched by `data-key`, or else by
 * their tag and order. Listeners are not copied: they belong on the parent.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  patchChildren(parent, [...html('div', {}, ...children).childNodes]);
}

/** Calls `action` with the data of the clicked element that has the attribute `data-NAME`.
 * @param {Element} parent @param {string} name @param {(data: DOMStringMap) => void} action */
export function onClick(parent, name, action) {
  parent.addEventListener('click', ({ target }) => {
    const clicked = target instanceof Element && target.closest(`[data-${name}]`);
    if (clicked instanceof HTMLElement) action(clicked.dataset);
  });
}

/** Shows the element with this text, or hides it if there is none.
 * @param {string} id @param {string} [text] */
export function say(id, text) {
  fill(byId(id), text);
  byId(id).hidden = !text;
}
