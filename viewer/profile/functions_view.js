// The table of functions, and the chosen one's callers, callees and source.

import {figures, note} from '../common/dom.js';
import {tableWithDetails} from '../common/table.js';
import {shareColumn} from '../common/table_columns.js';
import {functionColumn, functionSubject} from './columns.js';
import {absenceNote, whyEmpty} from './emptiness.js';
import {functionSource} from './listing.js';
import {hasNoiseMarks, isNoisyFunction} from './noise.js';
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
  const title = scope.profile.data.isByFile ? 'File' : 'Function';
  /** @param {Callable} callable */
  const rowOf = (callable) => rows.find((row) => row.callable === callable) ?? {callable, self: 0, total: 0};

  /** @type {Parameters<typeof tableWithDetails<FunctionRow>>[1]} */
  const describe = ({callable, self, total}, choose) => {
    /** @param {Callable} relative */
    const onChoose = (relative) => choose(rowOf(relative));
    const callers = relativesTable(scope, 'Callers', callable, onChoose);
    const callees = relativesTable(scope, 'Callees', callable, onChoose);
    return [
      functionSubject(callable),
      !self && !total && absenceNote(scope, scope.profile.noun),
      figures('facts', [
        ['Self', scope.withShare(self, isNoisyFunction(scope, callable, 'self'))],
        ['Total', scope.withShare(total, isNoisyFunction(scope, callable, 'total'))],
        ['Owner', callable.owner],
      ]),
      callers,
      callees,
      (callers || callees) && scope.isWhole && hasNoiseMarks(scope) &&
        note('Noise is not marked among callers and callees.'),
      isRecursive(scope, callable) &&
        note('It is recursive. These are the callers of its outermost call, and the callees of its innermost.'),
      callable.kind === 'lua' && functionSource(scope, lines, callable, chosenLine(callable)),
    ];
  };

  /**
   * @param {string} heading
   * @param {'self' | 'total'} amount
   */
  const amountColumn = (heading, amount) =>
    shareColumn(heading, (/** @type {FunctionRow} */ row) => row[amount], scope, (row) =>
      isNoisyFunction(scope, row.callable, amount),
    );

  return tableWithDetails(
    {
      label: `${title}s`,
      name: 'function',
      filterName: 'filter',
      columns: [amountColumn('Self', 'self'), amountColumn('Total', 'total'), functionColumn(title)],
      rows,
      keyOf: (row) => row.callable.id,
      rowOf: () => session.callable && rowOf(session.callable),
      omitted: scope.profile.data.functions.omitted,
      empty: whyEmpty(scope),
    },
    describe,
  );
}
