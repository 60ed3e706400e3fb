// Redraws the page. The focus and the scroll positions are kept, and charts follow the window's width.

/**
 * A part of a view that scrolls, or that draws more rows on demand.
 * @typedef {object} Keeper
 * @property {() => unknown} subject What it shows now. With the subjects around it, that names its place.
 * @property {() => Element | null | undefined} [scroller] If that is not the part itself.
 * @property {() => number} [rows] How many it has drawn.
 * @property {(rows: number) => void} [extend] Draws at least so many.
 */

/** @typedef {{top: number, left: number, rows: number, showsCurrent: boolean}} Place */

const MOST_PLACES = 2000;

/** @type {WeakMap<Element, () => void>} */
const resizers = new WeakMap();

/** @type {WeakMap<Element, Keeper>} */
const keepers = new WeakMap();

/** @type {Map<string, Place>} The latest comes last. */
const places = new Map();
let isRestoring = false;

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
 * If `redraw` removes, hides or disables what has the focus, its replacement in `area` gets it, or else `fallback`.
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

/**
 * Whenever the page is drawn anew and the element has a subject that it had before, it scrolls to where it was.
 * @template {HTMLElement} Part
 * @param {Part} element
 * @param {Keeper} keeper
 */
export function keepPlace(element, keeper) {
  element.dataset.keepsPlace = '';
  keepers.set(element, keeper);
  return element;
}

/** The window comes last, since its height depends on the others. Its subject is all of theirs. */
function keptParts() {
  /** @type {Map<Element | null | undefined, string>} */
  const names = new Map();
  const parts = [...document.querySelectorAll('[data-keeps-place]')].map((element) => {
    const keeper = keepers.get(element);
    const outer = names.get(element.parentElement?.closest('[data-keeps-place]'));
    const name = `${outer ?? ''}/${JSON.stringify(keeper?.subject())}`;
    names.set(element, name);
    return {name, keeper, scroller: keeper?.scroller ? keeper.scroller() : element};
  });
  return [...parts, {name: `window ${[...names.values()]}`, keeper: undefined, scroller: document.documentElement}];
}

/**
 * Whether the pane's chosen row or line is in sight.
 * @param {Element | null | undefined} pane
 */
function showsCurrent(pane) {
  if (!pane || pane === document.documentElement) return false;
  const current = pane.querySelector('[aria-current="true"]')?.getBoundingClientRect();
  const {top, bottom} = pane.getBoundingClientRect();
  return !!current && current.bottom > top && current.top < bottom;
}

function rememberPlaces() {
  if (isRestoring) return;
  for (const {name, keeper, scroller} of keptParts()) {
    const [top, left] = [scroller?.scrollTop ?? 0, scroller?.scrollLeft ?? 0];
    places.delete(name);
    places.set(name, {top, left, rows: keeper?.rows?.() ?? 0, showsCurrent: showsCurrent(scroller)});
    if (places.size > MOST_PLACES) places.delete(places.keys().next().value ?? '');
  }
}

function restorePlaces() {
  const parts = keptParts().map((part) => ({...part, place: places.get(part.name)}));
  for (const {keeper, place} of parts) if (place) keeper?.extend?.(place.rows);
  for (const {scroller, place} of parts) {
    if (!place || !scroller) continue;
    const drawnAt = scroller.scrollTop;
    scroller.scrollTo(place.left, place.top);
    // Another metric may rank the chosen row elsewhere. A reader who had it in sight follows it.
    if (place.showsCurrent && !showsCurrent(scroller)) scroller.scrollTop = drawnAt;
  }
  isRestoring = false;
  rememberPlaces();
}

export function followScrolling() {
  history.scrollRestoration = 'manual';
  addEventListener('scroll', rememberPlaces, {capture: true, passive: true});
}

/**
 * The places are restored after whatever scrolling the new view has queued for itself.
 * @param {() => void} redraw
 */
export function keepingPlaces(redraw) {
  rememberPlaces();
  isRestoring = true;
  try {
    redraw();
  } finally {
    queueMicrotask(restorePlaces);
  }
}

/**
 * Scrolls the window to details that were just opened, if their start or their marked line is out of sight.
 * @param {Element | null} details
 */
export function reveal(details) {
  queueMicrotask(() => {
    if (!details) return;
    const {top, height} = details.getBoundingClientRect();
    const marked = details.querySelector('.line[aria-current]')?.getBoundingClientRect().bottom ?? 0;
    if (top < 0) details.scrollIntoView({block: 'start'});
    else if (Math.max(top + Math.min(height, innerHeight / 3), marked) > innerHeight)
      details.scrollIntoView({block: 'nearest'});
  });
}
