// The table of the costliest lines, each within its function. The chosen function is that of the tab Functions.

import {readAddress, replaceAddress} from '../common/address.js';
import {make, note} from '../common/dom.js';
import {tableWithDetails} from '../common/table.js';
import {functionSubject} from './columns.js';
import {absenceNote, whyEmpty} from './emptiness.js';
import {functionSource, lineColumns} from './listing.js';
import {placeOf} from './profile.js';
import {relativesTable} from './relatives.js';
/** @import {Column} from '../common/table_columns.js' */
/** @import {Callable} from './profile.js' */
/** @import {LineRow} from './scope.js' */
/** @import {Session} from './session.js' */

/**
 * What the address calls a line. Without a number, it is whichever of the function's lines costs most.
 * @param {{callable: Callable, line?: number}} row
 */
export function lineKey({callable, line}) {
  return `${line ?? ''}@${callable.shortId}`;
}

/**
 * The line that was chosen last, if it is one of this function's.
 * @param {Callable} callable
 */
export function chosenLine(callable) {
  const [, line, shortId] = /^(\d{1,10})@(.*)/.exec(readAddress('line') ?? '') ?? [];
  return shortId === callable.shortId ? Number(line) : undefined;
}

/** @param {Session} session */
export function sourceView(session) {
  const {scope, callable: current} = session;
  const rows = scope.lines();
  /**
   * @param {Callable} callable
   * @param {number} [line]
   * @returns {Omit<LineRow, 'line'> & {line?: number}}
   */
  const rowOf = (callable, line) =>
    rows.find((row) => row.callable === callable && row.line === (line ?? row.line)) ?? {callable, line, self: 0};
  const chosen = current && rowOf(current, chosenLine(current));
  replaceAddress({line: chosen && lineKey(chosen)});

  /** @type {Parameters<typeof tableWithDetails<ReturnType<typeof rowOf>>>[1]} */
  const describe = ({callable, line, self}, choose) => {
    const {noun} = scope.profile;
    if (callable.kind !== 'lua') {
      return [
        functionSubject(callable),
        make('p', 'absent', `This ${noun} has no lines. Its cost is on the lines that called it.`),
        relativesTable(scope, 'Callers', callable, (caller) => choose(rowOf(caller))),
      ];
    }
    const source = functionSource(scope, rows, callable, line);
    queueMicrotask(() => centreMarkedLine(source));
    return [
      functionSubject(callable),
      !self && absenceNote(scope, line === undefined ? `${noun}'s own code` : `line, ${placeOf(callable, line)},`),
      source,
      note("A line's cost includes the C functions and the collector that it called."),
    ];
  };

  return tableWithDetails(
    {
      label: 'Lines',
      name: 'line',
      filterName: 'filter',
      columns: /** @type {Column<ReturnType<typeof rowOf>>[]} */ (lineColumns(scope)),
      rows,
      keyOf: lineKey,
      chosen,
      onChoose: ({callable}) => replaceAddress({function: callable.id}),
      omitted: scope.needsCells ? 0 : scope.profile.data.lines.omitted,
      empty: whyEmpty(scope),
      layout: 'wide-details',
    },
    describe,
  );
}

/**
 * Moves only the pane of details, since in a narrow window the reader may be looking at the table.
 * @param {HTMLElement} source
 */
function centreMarkedLine(source) {
  const pane = source.closest('.details');
  const line = source.querySelector('.line[aria-current]')?.getBoundingClientRect();
  const area = pane?.getBoundingClientRect();
  if (pane && line && area && line.bottom > area.bottom - 3 * line.height)
    pane.scrollTop += line.top - area.top - area.height / 2;
}
