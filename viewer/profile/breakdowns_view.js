// The tables of types and of owners.

import {make, note} from '../common/dom.js';
import {Table} from '../common/table.js';
import {shareColumn, textColumn} from '../common/table_columns.js';
import {emptyPane, whyEmpty} from './emptiness.js';
import {narrowTo} from './session.js';
/** @import {List} from '../common/record.js' */
/** @import {BreakdownRow} from './data.js' */
/** @import {Scope} from './scope.js' */
/** @import {Session} from './session.js' */

/**
 * @param {string} title
 * @param {Scope} scope
 * @param {List<BreakdownRow>} breakdown
 * @param {(row: BreakdownRow) => void} [onOpen]
 */
function breakdownView(title, scope, {rows, omitted}, onOpen) {
  const isOfRows = !scope.isWhole && !scope.profile.data.comparison;
  const whole = isOfRows ? rows.reduce((sum, {self}) => sum + Math.abs(self), 0) : scope.whole;
  const shares = {spell: scope.spell, signed: scope.signed, whole};
  const columns = [
    shareColumn('Self', (/** @type {BreakdownRow} */ row) => row.self, shares),
    textColumn(title, (/** @type {BreakdownRow} */ row) => row.name),
  ];
  const label = `${title}s`;
  const chosen = rows.find(({name}) => name === scope.filter.owner);
  const empty = whyEmpty(scope);
  const table = new Table({label, name: label.toLowerCase(), columns, rows, omitted, chosen, onOpen, empty});
  const hint =
    onOpen && note('Choose an owner to see only its part. Shared code is charged to the owner that called it.');
  return make('section', 'pane long-bars', make('div', 'scroller', table.element, hint));
}

/** @param {Session} session */
export function typesView({scope}) {
  const types = scope.types();
  return types
    ? breakdownView('Type', scope, types)
    : emptyPane('For one owner, types are known only within a frame, a label or a zone.');
}

/** @param {Session} session */
export function ownersView({scope}) {
  return breakdownView('Owner', scope, scope.owners(), ({name}) => narrowTo({tab: 'flame', owner: name}));
}
