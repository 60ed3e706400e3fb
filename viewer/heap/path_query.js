// A path that the reader typed, or pasted from a leak's row or from the terminal.

// What stands for the steps that a brief path leaves out, with the closure that they lead to.
const LEAD = /^\s*(?:\.\.\.|…)\s*->\s*(?:<.*?>\s*->\s*)?/;
const REPEATS = / \(x[\d,]+\)/g;
const ANY_KEY = String.raw`(?:\.\w+\b|\[(?:"(?:\\.|[^"\\])*"|[^\]"])*\])`;

/**
 * Makes a test of paths, whatever their case. `[*]` stands for any key.
 * @param {string} query
 * @returns {(path: string) => boolean}
 */
export function pathMatcher(query) {
  const wanted = (query.replace(LEAD, '') || query).toLowerCase();
  if (!wanted.includes('[*]')) return (path) => path.toLowerCase().includes(wanted);
  // A leak's row counts the steps of its longest path, and ends in dots if it is of a whole tree.
  const parts = wanted.replace(REPEATS, '').replace(/\.\.\.$/, '').split('[*]');
  const pattern = new RegExp(parts.map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join(ANY_KEY), 'i');
  return (path) => pattern.test(path.replace(REPEATS, ''));
}

/**
 * The last key or variable that a path names. Undefined for a text that is not like a path, or that names none.
 * @param {string} query
 */
export function lastKeyOf(query) {
  if (!/\[.+\]|-> |^\w*(\.[A-Za-z_]\w*)+$/.test(query) || query.endsWith('.lua')) return undefined;
  const steps = query.replace(LEAD, '').replace(REPEATS, '');
  const keys = [...steps.matchAll(/\["([^"]+)"\]|\[[^\]]*\]|<[^>]*>|([A-Za-z_]\w*)/g)];
  return keys.flatMap(([, quoted, name]) => quoted ?? name ?? []).at(-1);
}
