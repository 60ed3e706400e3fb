// What the tables of a snapshot share: columns, the way to an object, and word of what a filter misses.

import {goTo} from '../common/address.js';
import {button, make} from '../common/dom.js';
import {numberColumn, shareColumn, textColumn} from '../common/table.js';
import {spellBytes, spellCount} from '../common/units.js';
import {pathOf} from './object_paths.js';
/** @import {List} from '../common/record.js' */
/** @import {Column} from '../common/table.js' */
/** @import {HeapData} from './data.js' */
/** @import {HeapObject} from './objects.js' */

/**
 * If what had the focus is gone, the new view gets it.
 * @param {Record<string, string | number>} changes
 */
export function goToObjects(changes) {
  goTo({tab: 'objects', object: '', fields: '', retainers: '', 'fields.sort': '', 'retainers.sort': '', ...changes});
  const main = document.querySelector('main');
  /** @type {HTMLElement | null | undefined} */
  const start = main?.querySelector('.object h2, tr[tabindex="0"]') ?? main?.querySelector('input');
  if (!main?.contains(document.activeElement)) start?.focus();
  // In a narrow window, the table that kept the focus may lie far below. Only a keyboard needs to see it.
  if (!main?.querySelector(':focus-visible')) start?.scrollIntoView({block: 'nearest'});
}

/** @param {HeapObject} object */
export function openObject({id}) {
  goToObjects({object: id});
}

/**
 * @param {HeapObject} object
 * @param {string} label
 */
export function objectButton(object, label) {
  return button('link inline', label, () => openObject(object));
}

/** @param {HeapObject} object */
export function titleOf({type, name}) {
  return type === 'string' ? `"${name}"` : type === 'state' ? '(roots)' : name;
}

/** @param {string} options */
export function reportCommand(options) {
  return make('code', 'path', `lprof report FILE ${options}`);
}

/** @param {string} query */
export function findCommand(query) {
  return reportCommand(`--find ${/^\w+$/.test(query) ? query : `'${query.replaceAll("'", "'\\''")}'`}`);
}

/**
 * The options of a table that the address keeps, and whose filter says where else to look.
 * @template Row
 * @param {string} name
 * @param {string} noun
 * @param {List<Row>} list
 */
export function filtered(name, noun, {rows, omitted}) {
  /** @param {string} query */
  const leftOut = (query) =>
    make(
      'span',
      '',
      `Searched ${spellCount(rows.length)} of ${spellCount(rows.length + omitted)} ${noun}. `,
      button('link inline', "Search this page's objects", () => goToObjects({find: query})),
      ', or all with ',
      findCommand(query),
    );
  return {name, rows, omitted, leftOut};
}

/**
 * Rows come ranked by their bytes in Lua and outside together, which no one column shows.
 * @param {HeapData} data
 */
export function rankedColumn(data) {
  return data.facts.external ? -1 : 0;
}

/** @param {HeapData} data */
export function heapScale(data) {
  return {spell: spellBytes, whole: data.facts.bytes};
}

/**
 * Nothing for none.
 * @param {number} bytes
 */
export function spellAnyBytes(bytes) {
  return bytes ? spellBytes(bytes) : '';
}

/**
 * @param {HeapData} data
 * @returns {Column<{external: number}>[]}
 */
export function externalColumns(data) {
  return data.facts.external ? [numberColumn('Outside Lua', (row) => row.external, spellAnyBytes)] : [];
}

/**
 * @param {HeapData} data
 * @returns {Column<{bytes: number, retained: number, external: number}>[]}
 */
export function sizeColumns(data) {
  return [
    shareColumn('Retained', (row) => row.retained, heapScale(data)),
    ...externalColumns(data),
    numberColumn('Size', (row) => row.bytes, spellBytes),
  ];
}

/**
 * @param {string} title
 * @returns {Column<{name: string}>}
 */
export function nameColumn(title) {
  return textColumn(title, (row) => row.name);
}

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => string} key
 */
export function codeColumn(title, key) {
  return textColumn(title, key, (row) => make('code', 'path', key(row)));
}

/**
 * @param {HeapObject[]} rows
 * @returns {Column<HeapObject>[]}
 */
export function originColumns(rows) {
  /** @type {Column<HeapObject>} */
  const site = textColumn('Allocated at', (row) => row.site);
  return [codeColumn('Held by', pathOf), ...(rows.some((row) => row.site) ? [site] : [])];
}

/** The options of a table whose rows are objects, and open. */
export const OPENS_OBJECTS = {keyOf: (/** @type {HeapObject} */ {id}) => String(id), onOpen: openObject};
