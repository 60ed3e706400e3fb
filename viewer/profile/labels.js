// Unpacks a profile's labels and zones, and the sets of them that its samples have.

import {Keyring} from './keys.js';
/** @import {ProfileData} from './data.js' */

/**
 * `charges` are each metric's running amount, then each metric's suspended amount, if there is any.
 * @typedef {{id: string, name: string, values: Label[], none: Label}} LabelKey
 * @typedef {{id: string, key: LabelKey, name: string, charges: number[]}} Label
 * @typedef {{count: number, total: number, longest: number}} Tally
 * @typedef {{id: string, name: string, charges: number[], tally?: Tally}} Zone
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
    /** @type {{keys: Keyring<LabelKey>, labels: Keyring<Label>, zones: Keyring<Zone>}} */
    this.byId = {keys: new Keyring(), labels: new Keyring(), zones: new Keyring()};
    const labels = data.labels.rows.map(([spelling, name, charges]) => {
      const key = typeof spelling === 'number' ? this.keys[spelling] : this.addKey(spelling);
      if (name === false) return Object.assign(key.none, {charges});
      return this.addLabel(key, orEmpty(name), charges);
    });
    /** @type {Zone[]} */
    this.zones = data.zones.rows.map(([name, charges, ...tally]) => {
      const zone = {id: '', name: orEmpty(name), charges, tally: tally.length ? tallyOf(tally) : undefined};
      return this.byId.zones.add(zone.name, zone);
    });
    /** @type {(LabelSet | undefined)[]} The first stands for those that the page has no room for. */
    this.sets = [undefined];
    for (const [rows, zones, charges] of data.labelSets.rows)
      this.sets.push({labels: rows.map((row) => labels[row]), zones: zones.map((row) => this.zones[row]), charges});
  }

  /** @param {string} name */
  addKey(name) {
    const key = /** @type {LabelKey} */ ({name: orEmpty(name), values: /** @type {Label[]} */ ([])});
    this.keys.push(this.byId.keys.add(key.name, key));
    key.none = this.addLabel(key, '(none)', []);
    return key;
  }

  /**
   * @param {LabelKey} key
   * @param {string} name
   * @param {number[]} charges
   */
  addLabel(key, name, charges) {
    const label = this.byId.labels.add(`${key.id}:${name}`, {id: '', key, name, charges});
    key.values.push(label);
    return label;
  }
}

/**
 * @param {LabelSet} set
 * @param {LabelKey} key
 */
export function labelIn(set, key) {
  return set.labels.find((label) => label.key === key) ?? key.none;
}
