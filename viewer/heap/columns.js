// What the tables of a snapshot share: columns, the way to an object, and word of what a filter misses.

import {goTo} from '../common/address.js';
import {button, make, wrappable} from '../common/dom.js';
import {numberColumn, shareColumn, textColumn} from '../common/table_columns.js';
import {spellBytes, spellCount} from '../common/units.js';
import {pathOf} from './object_paths.js';
import {lastKeyOf} from './path_query.js';
/** @import {List} from '../common/record.js' */
/** @import {Column} from '../common/table_columns.js' */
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
  return button('link inline', wrappable(label), () => openObject(object));
}

/** @param {HeapObject} object */
export function titleOf({type, name}) {
  return type === 'string' ? `"${name}"` : type === 'state' ? '(roots)' : name;
}

/** @param {string} options */
export function reportCommand(options) {
  return make('code', 'path', wrappable(`lprof report FILE ${options}`));
}

/**
 * Says how to search the whole snapshot. The command does not look in paths, so for one it gets the last key.
 * @param {string} query
 */
export function findAdvice(query) {
  const key = lastKeyOf(query);
  const text = key ?? query;
  const command = reportCommand(`--find ${/^\w+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`}`);
  const reach = key ? "finds this path's last key everywhere" : 'searches all strings, keys, classes and functions';
  return [command, ` ${reach}, and case matters there.`];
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
      '. ',
      ...findAdvice(query),
    );
  return {name, rows, omitted, leftOut};
}

/**
 * What rows come ranked by: their bytes in Lua and outside together.
 * @template {{external: number}} Row
 * @param {HeapData} data
 * @param {string} title
 * @param {(row: Row) => number} bytesOf Those in Lua.
 * @returns {Column<Row>}
 */
export function rankColumn({facts}, title, bytesOf) {
  const scale = {spell: spellBytes, whole: facts.bytes + facts.external};
  return shareColumn(facts.external ? `${title} + outside` : title, (row) => bytesOf(row) + row.external, scale);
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
    rankColumn(data, 'Retained', (row) => row.retained),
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
/**
 * @param {HeapData} data
 * @param {HeapObject[]} rows
 */
export function objectColumns(data, rows) {
  return [...sizeColumns(data), textColumn('Object', titleOf), ...originColumns(rows)];
}

export const OPENS_OBJECTS = {keyOf: (/** @type {HeapObject} */ {id}) => String(id), onOpen: openObject};
