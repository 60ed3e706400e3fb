// The view, as named values after the # of the page's address, so that reload, Back and links keep it.
// A view reads what it needs while it is drawn. Anyone can edit an address, so any value may be nonsense.

/** @typedef {Record<string, string | number | string[] | undefined>} Changes Undefined or '' removes a name. */

// Browsers refuse more than 100 to 200 changes of history in ten seconds.
const WRITES_AT_ONCE = 40;
const WRITE_MILLISECONDS = 200;

const address = {
  /** The current address. It is newer than the browser's own while a write is delayed. */
  values: new URLSearchParams(location.hash.slice(1)),
  /** @type {string | undefined} The view that Back is to return to, while a write waits. */
  left: undefined,
  isWaiting: false,
  /** When the writes so far will have been spread out enough for the browser's limit. */
  busyUntil: 0,
  redraw: () => {},
};

/** @param {URLSearchParams} values */
function spellAddress(values) {
  return `#${String(values).replace(/%(2C|2F|3A|40)/g, decodeURIComponent)}`;
}

/**
 * @param {'pushState' | 'replaceState'} method
 * @param {string} hash
 */
function writeHistory(method, hash) {
  if (hash === spellAddress(new URLSearchParams(location.hash.slice(1)))) return;
  address.busyUntil = Math.max(address.busyUntil, performance.now()) + WRITE_MILLISECONDS;
  try {
    history[method](null, '', hash);
  } catch {
    // A sandbox may forbid it. The page then works without its address.
  }
}

function writeAddress() {
  const {left, values} = address;
  Object.assign(address, {left: undefined, isWaiting: false});
  if (left) writeHistory('replaceState', left);
  writeHistory(left ? 'pushState' : 'replaceState', spellAddress(values));
}

/** @param {string} name */
export function readAddress(name) {
  return address.values.get(name) ?? undefined;
}

/** @param {string} name One that was given a list. */
export function readAddressList(name) {
  return address.values.getAll(name);
}

/**
 * Amends the present view, and draws nothing. For typing, sorting and arrow keys.
 * @param {Changes} changes
 */
export function replaceAddress(changes) {
  for (const [name, value = ''] of Object.entries(changes)) {
    if (value === '' || Array.isArray(value)) address.values.delete(name);
    else address.values.set(name, String(value));
    for (const item of Array.isArray(value) ? value : []) address.values.append(name, item);
  }
  if (address.isWaiting) return;
  address.isWaiting = true;
  const wait = address.busyUntil - performance.now() - WRITES_AT_ONCE * WRITE_MILLISECONDS;
  if (wait > 0) setTimeout(writeAddress, wait);
  else queueMicrotask(writeAddress);
}

/**
 * Gives the view that the page's writer asked for, unless the reader has come with another.
 * @param {Changes} changes
 */
export function startAddress(changes) {
  if (!String(address.values)) replaceAddress(changes);
}

/**
 * Takes a step that Back undoes, and draws nothing. All that one event changes is one step.
 * @param {Changes} changes
 */
export function pushAddress(changes) {
  address.left ??= spellAddress(address.values);
  replaceAddress(changes);
}

/**
 * Takes a step that Back undoes, and draws the view anew. The name `tab` holds the tab's id.
 * @param {Changes} changes
 */
export function goTo(changes) {
  pushAddress(changes);
  address.redraw();
}

/** @param {() => void} redraw Runs after goTo, Back, Forward or a pasted link. The Shell gives it. */
export function followAddress(redraw) {
  address.redraw = redraw;
  addEventListener('popstate', () => {
    Object.assign(address, {values: new URLSearchParams(location.hash.slice(1)), left: undefined});
    redraw();
  });
}
