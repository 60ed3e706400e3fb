// How a function is named, in a table and above its details.

import {dress, make, visible} from '../common/dom.js';
import {shadeOf} from '../common/icicle.js';
import {textColumn} from '../common/table_columns.js';
import {placeBesideName, placeOf} from './profile.js';
/** @import {Callable} from './profile.js' */

/**
 * @param {Callable} callable
 * @param {number} line
 */
function functionCell(callable, line) {
  const place = placeBesideName(callable, line);
  const swatch = make('i', `swatch ${callable.kind}`);
  swatch.style.setProperty('--shade', String(shadeOf(callable.source)));
  // Its end says most, so a place that is too long loses its start.
  const cell = make(
    'div',
    'function',
    swatch,
    make('b', '', callable.name),
    make('span', 'place', make('bdi', '', place)),
  );
  return dress(cell, {title: visible(`${callable.name}  ${place}`)});
}

/**
 * @template {{callable: Callable, line?: number}} Row
 * @param {string} title
 */
export function functionColumn(title) {
  /** @param {Row} row */
  const lineOf = (row) => row.line ?? row.callable.line;
  return textColumn(
    title,
    (/** @type {Row} */ row) => `${row.callable.name} ${placeOf(row.callable, lineOf(row))}`,
    (row) => functionCell(row.callable, lineOf(row)),
  );
}

/**
 * The heading of a function's details.
 * @param {Callable} callable
 */
export function functionSubject(callable) {
  const place = make('span', '', placeBesideName(callable, callable.line));
  return make('div', 'subject', make('h2', '', callable.name), place);
}
