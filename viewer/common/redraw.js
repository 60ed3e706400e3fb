// Drawing anew without losing the reader: the focus stays, and charts follow the window's width.

/** @type {WeakMap<Element, () => void>} */
const resizers = new WeakMap();

/**
 * @param {HTMLElement} element
 * @param {() => void} redraw Runs when the window's width has changed, while the element is in the page.
 */
export function onResize(element, redraw) {
  element.dataset.resizes = '';
  resizers.set(element, redraw);
}

export function followWidth() {
  let width = innerWidth;
  addEventListener('resize', () => {
    if (innerWidth === width) return;
    width = innerWidth;
    for (const element of document.querySelectorAll('[data-resizes]')) resizers.get(element)?.();
  });
}

/**
 * What a control has in common with the one that replaces it. A table or a chart counts as one control.
 * @param {Element} control
 */
function likenessOf(control) {
  const group = control.closest('[aria-label]:not(.box)')?.getAttribute('aria-label');
  return `${group} ${control.tagName} ${control.tagName === 'BUTTON' ? control.textContent : ''}`;
}

/**
 * If `redraw` removes, hides or disables what has the focus, its like within `area` gets it, or else `fallback`.
 * @param {Element} area
 * @param {() => void} redraw
 * @param {() => HTMLElement | null | undefined} fallback
 */
export function keepingFocus(area, redraw, fallback) {
  const focused = document.activeElement;
  const likeness = focused && focused !== document.body && area.contains(focused) && likenessOf(focused);
  redraw();
  if (!likeness || !document.activeElement?.matches('body, :disabled, [hidden]')) return;
  /** @type {NodeListOf<HTMLElement>} */
  const controls = area.querySelectorAll('button:enabled, input, [tabindex="0"]');
  ([...controls].find((control) => likenessOf(control) === likeness) ?? fallback())?.focus();
}
