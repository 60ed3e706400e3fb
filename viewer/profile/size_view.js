// The heap's size over time, and the lines whose blocks were live at its peak.

import {goTo} from '../common/address.js';
import {button, make} from '../common/dom.js';
import {goToDetails, Table} from '../common/table.js';
import {shareColumn} from '../common/table_columns.js';
import {functionColumn} from './columns.js';
import {whyEmpty} from './emptiness.js';
import {Scope} from './scope.js';
import {SizeChart} from './size_chart.js';
import {lineKey} from './source_view.js';
/** @import {LineRow} from './scope.js' */
/** @import {Session} from './session.js' */

export const PEAK_METRIC = 4;

/** @param {Session} session */
export function sizeView(session) {
  const {profile, filter} = session.scope;
  const scope = new Scope(profile, {...filter, metric: PEAK_METRIC, frame: undefined});
  const atPeak = {metric: profile.data.metrics[PEAK_METRIC]?.name, frame: ''};
  /** @type {Table<LineRow>} */
  const table = new Table({
    label: 'Lines at the peak',
    name: 'peak',
    columns: [
      shareColumn('Live at the peak', (/** @type {LineRow} */ row) => row.self, scope),
      functionColumn('Allocated by'),
    ],
    rows: scope.lines(),
    keyOf: lineKey,
    onOpen: (row) => goToDetails({...atPeak, tab: 'functions', function: row.callable.id, line: lineKey(row)}),
    empty: whyEmpty(scope),
  });
  const toolbar = make(
    'div',
    'toolbar',
    make('h2', '', 'What held the peak'),
    make('span', 'gap'),
    button('link', 'Show it as a flame graph', () => goTo({...atPeak, tab: 'flame'})),
  );
  const holders = make('section', 'pane long-bars', toolbar, make('div', 'scroller', table.element));
  return make('div', 'sizes', new SizeChart(profile.data).element, holders);
}
