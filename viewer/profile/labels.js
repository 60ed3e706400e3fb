// Unpacks a profile's labels and zones, and the sets of them that its samples have.

/** @import {ProfileData} from './data.js' */

/**
 * `charges` are each metric's running amount, then each metric's suspended amount, if there is any.
 * @typedef {{name: string, values: Label[], none: Label}} LabelKey
 * @typedef {{key: LabelKey, name: string, charges: number[]}} Label
 * @typedef {{count: number, total: number, longest: number}} Tally
 * @typedef {{name: string, charges: number[], tally?: Tally}} Zone
 * @typedef {{labels: Label[], zones: Zone[], charges: number[]}} LabelSet
 */

/** @param {string} text */
function orEmpty(text) {
  return text || '(empty)';
}

/**
 * @param {number[]} numbers
 * @returns {Tally}
 */
export function tallyOf([count, total, longest]) {
  return {count, total, longest};
}

export class Labels {
  /** @param {ProfileData} data */
  constructor(data) {
    /** @type {LabelKey[]} */
    this.keys = [];
    const labels = data.labels.rows.map(([spelling, name, charges]) => {
      const key = typeof spelling === 'number' ? this.keys[spelling] : this.addKey(spelling);
      if (name === false) return Object.assign(key.none, {charges});
      const label = {key, name: orEmpty(name), charges};
      key.values.push(label);
      return label;
    });
    /** @type {Zone[]} */
    this.zones = data.zones.rows.map(([name, charges, ...tally]) => {
      return {name: orEmpty(name), charges, tally: tally.length ? tallyOf(tally) : undefined};
    });
    /** @type {(LabelSet | undefined)[]} The first stands for those that the page has no room for. */
    this.sets = [undefined];
    for (const [rows, zones, charges] of data.labelSets.rows)
      this.sets.push({labels: rows.map((row) => labels[row]), zones: zones.map((row) => this.zones[row]), charges});
  }

  /** @param {string} name */
  addKey(name) {
    const key = /** @type {LabelKey} */ ({name: orEmpty(name), values: /** @type {Label[]} */ ([])});
    key.none = {key, name: '(none)', charges: []};
    key.values.push(key.none);
    this.keys.push(key);
    return key;
  }
}

/**
 * @param {LabelSet} set
 * @param {LabelKey} key
 */
export function labelIn(set, key) {
  return set.labels.find((label) => label.key === key) ?? key.none;
}
