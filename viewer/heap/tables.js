// The tables of a snapshot: types, classes, clusters, paths and owners.

import {figures, make, note} from '../common/dom.js';
import {numberColumn, shareColumn, Table, tableWithDetails, textColumn} from '../common/table.js';
import {spellBytes, spellCount} from '../common/units.js';
/** @import {List} from '../common/record.js' */
/** @import {Column} from '../common/table.js' */
/** @import {Amounts, Cluster, Group, HeapData, HeapObject, HeapType, Origin, Retainer} from './data.js' */

/** @param {HeapData} data */
function heapScale(data) {
  return {spell: spellBytes, whole: data.facts.bytes};
}

/**
 * @param {HeapData} data
 * @returns {Column<Amounts>[]}
 */
export function externalColumns(data) {
  return data.facts.external
    ? [
        numberColumn(
          'Outside Lua',
          (row) => row.external,
          (bytes) => (bytes ? spellBytes(bytes) : ''),
        ),
      ]
    : [];
}

/**
 * Rows come ranked by their bytes in Lua and outside together, which no one column shows.
 * @template Row
 * @param {HeapData} data
 * @param {List<Row>} list
 */
export function listed(data, list) {
  return {...list, sorted: data.facts.external ? -1 : 0};
}

/**
 * @param {Origin[]} rows
 * @returns {Column<Origin>[]}
 */
function siteColumns(rows) {
  return rows.some(({site}) => site) ? [textColumn('Allocated at', (row) => row.site ?? '')] : [];
}

/**
 * @param {string} title
 * @returns {Column<{name: string}>}
 */
export function nameColumn(title) {
  return textColumn(title, (row) => row.name);
}

/** @returns {Column<Origin>} */
function pathColumn() {
  return textColumn(
    'Held by',
    (row) => row.path ?? '',
    (row) => make('code', 'path', row.path),
  );
}

/**
 * @param {HeapData} data
 * @param {string} title
 * @returns {Column<Group>[]}
 */
function groupColumns(data, title) {
  return [
    shareColumn('Retained', (row) => row.retained, heapScale(data)),
    ...externalColumns(data),
    numberColumn('Size', (row) => row.bytes, spellBytes),
    numberColumn('Count', (row) => row.count, spellCount),
    nameColumn(title),
  ];
}

/** @param {Group & Origin} group */
function describeGroup({name, retained, external, bytes, count, site}) {
  return [
    make('div', 'subject', make('h2', '', name)),
    figures('facts', [
      ['Retained', spellBytes(retained)],
      ['Outside Lua', external > 0 && spellBytes(external)],
      ['Size', spellBytes(bytes)],
      ['Count', spellCount(count)],
      ['Allocated at', site],
    ]),
  ];
}

/** @param {HeapData} data */
export function heapTypesView(data) {
  /** @param {HeapType} type */
  const spare = (type) => Object.values(type.unused).reduce((sum, bytes) => sum + bytes, 0);
  /** @type {Column<HeapType>[]} */
  const columns = [
    shareColumn('Size', (row) => row.bytes, heapScale(data)),
    numberColumn('Unused', spare, spellBytes),
    numberColumn('Count', (row) => row.count, spellCount),
    ...externalColumns(data),
    nameColumn('Type'),
  ];
  return tableWithDetails({label: 'Types', columns, ...listed(data, {rows: data.types, omitted: 0})}, (type) => {
    /** @type {Column<[string, number]>[]} */
    const partColumns = [
      shareColumn('Size', ([, bytes]) => bytes, {spell: spellBytes, whole: type.bytes}),
      numberColumn('Unused', ([part]) => type.unused[part] ?? 0, spellBytes),
      textColumn('Part', ([part]) => part.replaceAll('_', ' ')),
    ];
    const rows = Object.entries(type.parts).sort((a, b) => b[1] - a[1]);
    return [
      make('div', 'subject', make('h2', '', type.name)),
      new Table({label: 'Parts', columns: partColumns, rows}).element,
    ];
  });
}

/** @param {HeapData} data */
export function classesView(data) {
  return tableWithDetails(
    {label: 'Classes', columns: groupColumns(data, 'Class'), ...listed(data, data.classes)},
    (group) => {
      const rows = data.examples.rows.filter((object) => object.class === group.name);
      /** @type {Column<HeapObject>[]} */
      const columns = [numberColumn('Retained', (row) => row.retained, spellBytes), pathColumn(), ...siteColumns(rows)];
      return [
        ...describeGroup(group),
        make('h3', '', 'Its largest objects'),
        rows.length
          ? new Table({label: 'Largest of the class', columns, rows}).element
          : note('Only the leading classes list theirs.'),
      ];
    },
  );
}

/** @param {HeapData} data */
export function clustersView(data) {
  /** @type {Column<Cluster>[]} */
  const columns = groupColumns(data, 'Cluster');
  /** @type {Column<Retainer>[]} */
  const retainerColumns = [
    numberColumn('References', (row) => row.references, spellCount),
    nameColumn('From'),
    textColumn(
      'As',
      (row) => row.field,
      (row) => make('code', 'path', row.field),
    ),
  ];
  return tableWithDetails(
    {label: 'Clusters', columns, ...listed(data, data.clusters), layout: 'narrow-details'},
    (cluster, choose) => {
      /** @param {Retainer} retainer */
      const onChoose = (retainer) => choose(data.clusters.rows[retainer.cluster] ?? cluster);
      return [
        ...describeGroup(cluster),
        make('h3', '', 'Path of most of its bytes'),
        make('p', '', make('code', 'path', cluster.path)),
        make('h3', '', 'What refers to it'),
        new Table({label: 'Retainers', columns: retainerColumns, ...cluster.retainers, onChoose}).element,
      ];
    },
  );
}

/** @param {HeapData} data */
export function pathsView(data) {
  /** @type {Column<HeapObject>[]} */
  const columns = [
    shareColumn('Retained', (row) => row.retained, heapScale(data)),
    ...externalColumns(data),
    numberColumn('Size', (row) => row.bytes, spellBytes),
    nameColumn('Object'),
    pathColumn(),
    ...siteColumns(data.largest.rows),
  ];
  return new Table({label: 'Largest objects', columns, ...listed(data, data.largest)}).searchable();
}

/** @param {HeapData} data */
export function heapOwnersView(data) {
  /** @type {Column<Group>[]} */
  const columns = [
    shareColumn('Size', (row) => row.bytes, heapScale(data)),
    ...externalColumns(data),
    numberColumn('Count', (row) => row.count, spellCount),
    nameColumn('Owner'),
  ];
  return make(
    'section',
    'pane long-bars',
    make('div', 'scroller', new Table({label: 'Owners', columns, ...listed(data, data.owners)}).element),
  );
}
