// The kinds of column that a table can have.

import {make, wrappable} from './dom.js';
import {spellShare, spellSignedShare} from './units.js';
/** @import {Content} from './dom.js' */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {'text' | 'number' | 'share'} kind
 * @property {(row: Row) => number | string} key What it is sorted and searched by.
 * @property {(row: Row) => Content} cell
 * @property {boolean} [bySize] Whether it is sorted without regard to sign, as changes are.
 */

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} key
 * @param {(row: Row) => Content} cell
 * @returns {Column<Row>}
 */
export function textColumn(title, key, cell = (row) => wrappable(key(row))) {
  return {title, kind: 'text', key, cell};
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} key
 * @param {(value: number) => string} spell
 * @returns {Column<Row>}
 */
export function numberColumn(title, key, spell) {
  return {title, kind: 'number', key, cell: (row) => spell(key(row))};
}

/**
 * An amount, with its share as a figure and as a bar.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} key
 * @param {{spell: (value: number) => string, whole: number, signed?: boolean, share?: typeof spellShare}} scale
 * @param {(row: Row) => boolean} [isChance] Whether a change may be noise.
 * @returns {Column<Row>}
 */
export function shareColumn(title, key, scale, isChance) {
  const {spell, whole, signed, share = signed ? spellSignedShare : spellShare} = scale;
  /** @param {Row} row */
  const meter = (row) => {
    const value = key(row);
    if (isChance?.(row)) return make('div', 'meter', make('span', '', spell(value)), make('small', '', 'noise'));
    const tone = !signed ? '' : value > 0 ? 'grew' : 'shrank';
    const figure = make('small', '', share(value, whole));
    const element = make('div', `meter ${tone}`, make('span', '', spell(value)), figure);
    element.style.setProperty('--part', spellShare(Math.abs(value), whole));
    return element;
  };
  return {title, kind: 'share', key, cell: meter, bySize: signed};
}
