// The table of functions, and the chosen one's callers, callees and source.

import {figures, note} from '../common/dom.js';
import {shareColumn, tableWithDetails} from '../common/table.js';
import {spellShare} from '../common/units.js';
import {functionColumn, functionSubject} from './columns.js';
import {isNoise} from './comparison.js';
import {absenceNote, whyEmpty} from './emptiness.js';
import {functionSource} from './listing.js';
import {isRecursive} from './recursion.js';
import {relativesTable} from './relatives.js';
import {chosenLine} from './source_view.js';
/** @import {Callable} from './profile.js' */
/** @import {FunctionRow} from './scope.js' */
/** @import {Session} from './session.js' */

/** @param {Session} session */
export function functionsView(session) {
  const {scope} = session;
  const rows = scope.functions();
  const lines = scope.lines();
  /** @param {number} value */
  const withShare = (value) => `${scope.spell(value)} (${spellShare(value, scope.whole)})`;
  /** @param {Callable} callable */
  const rowOf = (callable) => rows.find((row) => row.callable === callable) ?? {callable, self: 0, total: 0};

  /** @type {Parameters<typeof tableWithDetails<FunctionRow>>[1]} */
  const describe = ({callable, self, total}, choose) => {
    /** @param {Callable} relative */
    const onChoose = (relative) => choose(rowOf(relative));
    return [
      functionSubject(callable),
      !self && !total && absenceNote(scope, 'function'),
      figures('facts', [
        ['Self', withShare(self)],
        ['Total', withShare(total)],
        ['Owner', callable.owner],
      ]),
      relativesTable(scope, 'Callers', callable, onChoose),
      relativesTable(scope, 'Callees', callable, onChoose),
      isRecursive(scope, callable) &&
        note('It is recursive. These are the callers of its outermost call, and the callees of its innermost.'),
      callable.kind === 'lua' && functionSource(scope, lines, callable, chosenLine(callable)),
    ];
  };

  /**
   * @param {string} title
   * @param {'self' | 'total'} amount
   */
  const amountColumn = (title, amount) =>
    shareColumn(title, (/** @type {FunctionRow} */ row) => row[amount], scope, (row) =>
      isNoise(scope, row.callable, amount),
    );

  return tableWithDetails(
    {
      label: 'Functions',
      name: 'function',
      filterName: 'filter',
      columns: [amountColumn('Self', 'self'), amountColumn('Total', 'total'), functionColumn('Function')],
      rows,
      keyOf: (row) => row.callable.id,
      rowOf: () => session.callable && rowOf(session.callable),
      omitted: scope.profile.data.functions.omitted,
      empty: whyEmpty(scope),
    },
    describe,
  );
}
