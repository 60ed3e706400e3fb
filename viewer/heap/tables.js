// The plainer tables of a snapshot: types, classes, paths and owners.

import {figures, make, note, wrappable} from '../common/dom.js';
import {Table, tableWithDetails} from '../common/table.js';
import {numberColumn, shareColumn, textColumn} from '../common/table_columns.js';
import {spellBytes, spellCount} from '../common/units.js';
import {
  externalColumns,
  filtered,
  nameColumn,
  objectColumns,
  OPENS_OBJECTS,
  originColumns,
  rankColumn,
  sizeColumns,
  titleOf,
} from './columns.js';
/** @import {List} from '../common/record.js' */
/** @import {Column} from '../common/table_columns.js' */
/** @import {Group, HeapData, HeapType, Origin} from './data.js' */
/** @import {Heap, HeapObject} from './objects.js' */

/** @param {{name: string}} row */
function keyOfNamed({name}) {
  return name;
}

/**
 * @param {Heap} heap
 * @param {List<number>} list
 */
function listedObjects({objects}, {rows, omitted}) {
  return {rows: rows.map((index) => objects[index]), omitted};
}

/**
 * @param {HeapData} data
 * @param {string} title
 * @returns {Column<Group>[]}
 */
export function groupColumns(data, title) {
  return [...sizeColumns(data), numberColumn('Count', (row) => row.count, spellCount), nameColumn(title)];
}

/** @param {Group & Origin} group */
export function describeGroup({name, retained, external, bytes, count, site}) {
  return [
    make('div', 'subject', make('h2', '', wrappable(name))),
    figures('facts', [
      ['Retained', spellBytes(retained)],
      ['Outside Lua', external > 0 && spellBytes(external)],
      ['Size', spellBytes(bytes)],
      ['Count', spellCount(count)],
      ['Allocated at', site],
    ]),
  ];
}

/** @param {HeapType} type */
function partsTable(type) {
  /** @type {Column<[string, number]>[]} */
  const columns = [
    shareColumn('Size', ([, bytes]) => bytes, {spell: spellBytes, whole: type.bytes}),
    numberColumn('Unused', ([part]) => type.unused[part] ?? 0, spellBytes),
    textColumn('Part', ([part]) => part.replaceAll('_', ' ')),
  ];
  const rows = Object.entries(type.parts).sort((a, b) => b[1] - a[1]);
  return new Table({label: 'Parts', name: 'parts', columns, rows}).element;
}

/** @param {Heap} heap */
function mostlyEmpty(heap) {
  const list = listedObjects(heap, heap.data.empty);
  /** @type {Column<HeapObject>[]} */
  const columns = [
    numberColumn('Unused', (row) => row.unused, spellBytes),
    numberColumn('Size', (row) => row.bytes, spellBytes),
    ...originColumns(list.rows),
  ];
  return [
    make('h3', '', 'Mostly empty'),
    list.rows.length
      ? new Table({label: 'Mostly empty', name: 'empty', columns, ...list, ...OPENS_OBJECTS}).element
      : note('No large object is over half unused.'),
  ];
}

/** @param {Heap} heap */
export function heapTypesView(heap) {
  const {data} = heap;
  /** @param {HeapType} type */
  const spare = (type) => Object.values(type.unused).reduce((sum, bytes) => sum + bytes, 0);
  /** @type {Column<HeapType>[]} */
  const columns = [
    rankColumn(data, 'Size', (row) => row.bytes),
    numberColumn('Unused', spare, spellBytes),
    numberColumn('Count', (row) => row.count, spellCount),
    ...externalColumns(data),
    nameColumn('Type'),
  ];
  const list = filtered('type', 'types', {rows: data.types, omitted: 0});
  // The mostly empty ones are few, and show with every type so that nobody has to guess where they are.
  return tableWithDetails({label: 'Types', columns, ...list, keyOf: keyOfNamed}, (type) => [
    make('div', 'subject', make('h2', '', type.name)),
    partsTable(type),
    ...mostlyEmpty(heap),
  ]);
}

/**
 * @param {Heap} heap
 * @param {Group} group
 */
function examplesOf(heap, {name, count}) {
  const rows = heap.inPage.filter((object) => object.class === name && object.bytes > 0);
  /** @type {Column<HeapObject>[]} */
  const columns = [
    numberColumn('Retained', (row) => row.retained, spellBytes),
    ...externalColumns(heap.data),
    ...(rows.some((row) => row.name !== name) ? [textColumn('Object', titleOf)] : []),
    ...originColumns(rows),
  ];
  // They are ranked by their bytes in Lua and outside together, which no column here shows.
  const sorted = heap.data.facts.external ? -1 : 0;
  const options = {label: 'Largest of the class', name: 'example', columns, rows, sorted};
  return [
    make('h3', '', 'Its largest objects'),
    rows.length > 0 && new Table({...options, step: 10, ...OPENS_OBJECTS}).element,
    rows.length < count && note(`This page has ${spellCount(rows.length)} of its ${spellCount(count)} objects.`),
  ];
}

/** @param {Heap} heap */
export function classesView(heap) {
  const {data} = heap;
  const list = filtered('class', 'classes', data.classes);
  return tableWithDetails(
    {label: 'Classes', columns: groupColumns(data, 'Class'), ...list, keyOf: keyOfNamed},
    (group) => [...describeGroup(group), ...examplesOf(heap, group)],
  );
}

/** @param {Heap} heap */
export function pathsView(heap) {
  const {data} = heap;
  const list = filtered('path', 'paths', listedObjects(heap, data.largest));
  const columns = objectColumns(data, list.rows);
  const table = new Table({label: 'Largest objects', columns, ...list, ...OPENS_OBJECTS});
  return table.searchable();
}

/** @param {HeapData} data */
export function heapOwnersView(data) {
  /** @type {Column<Group>[]} */
  const columns = [
    rankColumn(data, 'Size', (row) => row.bytes),
    ...externalColumns(data),
    numberColumn('Count', (row) => row.count, spellCount),
    nameColumn('Owner'),
  ];
  const table = new Table({label: 'Owners', name: 'owners', columns, ...data.owners});
  return make('section', 'pane long-bars', make('div', 'scroller', table.element));
}
