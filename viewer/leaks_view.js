// What grew since a base: by holder, and by class.

import {make, note} from './dom.js';
import {externalColumns, listed, nameColumn, pathColumn, siteColumns} from './heap_tables.js';
import {numberColumn, shareColumn, Table, textColumn} from './table.js';
import {speller} from './units.js';
/** @import {Amounts, HeapData, List, Origin} from './data.js' */
/** @import {Column} from './table.js' */

/**
 * @param {Amounts[]} rows
 * @returns {Column<Amounts>[]}
 */
function growthColumns(rows) {
  const whole = rows.reduce((sum, {bytes}) => sum + Math.abs(bytes), 0);
  return [
    shareColumn('Growth', (row) => row.bytes, {spell: speller('bytes', true), whole, signed: true}),
    numberColumn('Count', (row) => row.count, speller('count', true)),
  ];
}

/**
 * @param {HeapData} data
 * @param {List<Amounts & Origin>} leaks
 */
export function leaksView(data, leaks) {
  if (!leaks.rows.length) return make('section', 'pane empty', note('Nothing grew.'));
  /** @type {Column<Amounts & Origin>[]} */
  const columns = [
    ...growthColumns(leaks.rows),
    ...externalColumns(data),
    textColumn(
      'Class',
      (row) => row.name,
      (row) => make('span', '', row.count === 0 && 'a larger ', make('b', '', row.name)),
    ),
    pathColumn(),
    ...siteColumns(leaks.rows),
  ];
  return new Table({label: 'Leaks', columns, ...listed(data, leaks)}).searchable();
}

/**
 * @param {HeapData} data
 * @param {List<Amounts>} growth
 */
export function growthView(data, growth) {
  return new Table({
    label: 'Classes',
    columns: [...growthColumns(growth.rows), ...externalColumns(data), nameColumn('Class')],
    ...listed(data, growth),
  }).searchable();
}
