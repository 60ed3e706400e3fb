// The table of functions, and the chosen one's callers, callees and source.

import {figures, make} from '../common/dom.js';
import {shareColumn, Table, tableWithDetails} from '../common/table.js';
import {spellShare} from '../common/units.js';
import {functionColumn} from './columns.js';
import {placeOf} from './profile.js';
import {functionSource} from './source_view.js';
/** @import {FunctionRow} from './scope.js' */
/** @import {Session} from './session.js' */

/** @param {Session} session */
export function functionsView(session) {
  const {scope} = session;
  const rows = scope.functions();
  const lines = scope.lines();
  const selfColumn = shareColumn('Self', (/** @type {FunctionRow} */ row) => row.self, scope);
  const totalColumn = shareColumn('Total', (/** @type {FunctionRow} */ row) => row.total, scope);
  /** @param {number} value */
  const withShare = (value) => `${scope.spell(value)} (${spellShare(value, scope.whole)})`;

  /** @type {Parameters<typeof tableWithDetails<FunctionRow>>[1]} */
  const describe = ({callable, self, total}, choose) => {
    /** @param {FunctionRow} relative */
    const onChoose = (relative) => choose(rows.find((row) => row.callable === relative.callable) ?? relative);
    /**
     * @param {string} label
     * @param {FunctionRow[]} relatives
     */
    const table = (label, relatives) =>
      relatives.length > 0 &&
      new Table({label, columns: [totalColumn, functionColumn(label)], rows: relatives, onChoose, step: 6}).element;
    session.callable = callable;
    return [
      make('div', 'subject', make('h2', '', callable.name), make('span', '', placeOf(callable, callable.line))),
      figures('facts', [
        ['Self', withShare(self)],
        ['Total', withShare(total)],
        ['Owner', callable.owner],
      ]),
      table('Callers', scope.callers(callable)),
      table('Callees', scope.callees(callable)),
      callable.kind === 'lua' && functionSource(scope, lines, callable),
    ];
  };

  const columns = [selfColumn, totalColumn, functionColumn('Function')];
  const chosen = rows.find((row) => row.callable === session.callable);
  const omitted = scope.isWhole ? scope.profile.data.functions.omitted : 0;
  return tableWithDetails({label: 'Functions', columns, rows, chosen, omitted}, describe);
}
