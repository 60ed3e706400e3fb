// The tables of a function's callers and callees.

import {Table} from '../common/table.js';
import {shareColumn} from '../common/table_columns.js';
import {functionColumn} from './columns.js';
import {calleesOf, callersOf} from './recursion.js';
/** @import {Callable} from './profile.js' */
/** @import {FunctionRow, Scope} from './scope.js' */

/**
 * @param {Scope} scope
 * @param {'Callers' | 'Callees'} label
 * @param {Callable} callable
 * @param {(relative: Callable) => void} onChoose
 */
export function relativesTable(scope, label, callable, onChoose) {
  const {everything} = scope.profile;
  const top = {...everything, name: '(no caller)'};
  const rows = (label === 'Callers' ? callersOf : calleesOf)(scope, callable).map((row) =>
    row.callable === everything ? {...row, callable: top} : row,
  );
  const table = new Table({
    label,
    name: label.toLowerCase(),
    columns: [shareColumn('Total', (/** @type {FunctionRow} */ row) => row.total, scope), functionColumn(label)],
    rows,
    onChoose: (row) => row.callable !== top && onChoose(row.callable),
    step: 6,
  });
  return rows.some((row) => row.callable !== top) && table.element;
}
