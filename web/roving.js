// Makes a long run of links or buttons one stop for Tab, with the arrow keys moving inside it.

const STEPS = new Map([
  ['ArrowUp', -1],
  ['ArrowLeft', -1],
  ['ArrowDown', 1],
  ['ArrowRight', 1],
  ['Home', -Infinity],
  ['End', Infinity],
]);

/** @param {Element} parent @returns {HTMLElement[]} */
const itemsOf = (parent) => Array.from(parent.querySelectorAll('a, button'));

/** Call it after each change of the items. The stop is the one that has the focus, or else the
 * current one, or else the first. @param {Element} parent */
export function placeTabStop(parent) {
  const items = itemsOf(parent);
  const stop =
    items.find((item) => item === document.activeElement) ??
    items.find((item) => item.matches('[aria-current], [aria-pressed=true]')) ??
    items[0];
  for (const item of items) item.tabIndex = item === stop ? 0 : -1;
}

/** @param {HTMLElement} parent */
export function watchArrows(parent) {
  parent.addEventListener('focusin', () => placeTabStop(parent));
  parent.addEventListener('keydown', (event) => {
    const step = STEPS.get(event.key);
    if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
    const items = itemsOf(parent);
    const at = items.findIndex((item) => item === document.activeElement);
    items[Math.max(0, Math.min(items.length - 1, at + step))]?.focus();
    event.preventDefault();
  });
}
