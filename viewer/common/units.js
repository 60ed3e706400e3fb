// Numbers as people read them, in the same units as the text report.

/** @typedef {'time' | 'count' | 'bytes'} Unit */

const GROUPED = new Intl.NumberFormat('en-US');

/** @param {number} count */
export function spellCount(count) {
  return GROUPED.format(count);
}

/**
 * Three significant digits in the largest unit that fits.
 * @param {number} value
 * @param {string[]} units Each is 1000 of the one before.
 */
function spellScaled(value, units) {
  let size = Math.abs(value);
  let unit = 0;
  for (; size >= 999.5 && unit + 1 < units.length; unit++) size /= 1000;
  const decimals = !unit || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${value < 0 ? '-' : ''}${size.toFixed(decimals)} ${units[unit]}`;
}

/** @param {number} nanoseconds */
export function spellTime(nanoseconds) {
  return nanoseconds ? spellScaled(nanoseconds, ['ns', 'µs', 'ms', 's']) : '0';
}

/** @param {number} bytes */
export function spellBytes(bytes) {
  return spellScaled(bytes, ['B', 'kB', 'MB', 'GB', 'TB']);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function spellShare(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`.replace('-0.0%', '0.0%');
}

/**
 * A share with its sign, unless it rounds to nothing.
 * @param {number} change
 * @param {number} base
 */
export function spellSignedShare(change, base) {
  const share = spellShare(change, base);
  return change > 0 && share !== '0.0%' ? `+${share}` : share;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function spellMany(count, noun) {
  return `${spellCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/**
 * @param {Unit} unit
 * @param {boolean} signed
 * @returns {(value: number) => string}
 */
export function speller(unit, signed) {
  const spell = {time: spellTime, count: spellCount, bytes: spellBytes}[unit];
  return (value) => (signed && value > 0 ? '+' : '') + spell(value);
}
