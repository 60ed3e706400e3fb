// Frame times and their percentiles, the slowest frames, and the flame graph and zones of the one opened.

import {figures, fill, make, note} from '../common/dom.js';
import {numberColumn, Table} from '../common/table.js';
import {spellBytes, spellCount, spellTime} from '../common/units.js';
import {flameView} from './flame_view.js';
import {FrameChart, frameFigures} from './frame_chart.js';
import {zonesTable} from './labels_view.js';
/** @import {Frame, ProfileData} from './data.js' */
/** @import {Session} from './session.js' */

/** @param {ProfileData} data */
function percentileTable({percentiles, frameCount}) {
  /**
   * @param {'th' | 'td'} tag
   * @param {string} name
   * @param {string[]} cells
   */
  const row = (tag, name, cells) =>
    make('tr', '', make('th', '', name), ...cells.map((cell) => make(tag, 'number', cell)));
  const table = make(
    'table',
    'percentiles',
    make('thead', '', row('th', '', ['Median', '90%', '99%', '99.9%', 'Most'])),
    make(
      'tbody',
      '',
      row('td', 'Duration', percentiles.duration.map(spellTime)),
      row('td', 'Collector', percentiles.gc.map(spellTime)),
      row('td', 'Allocated', percentiles.allocated.map(spellBytes)),
    ),
  );
  return make(
    'section',
    'pane',
    table,
    percentiles.frames < frameCount && note(`Of the last ${spellCount(percentiles.frames)} frames.`),
  );
}

/** @param {Session} session */
export function framesView(session) {
  const {data, labels} = session.scope.profile;
  const opened = make(
    'div',
    'opened',
    make('section', 'pane empty', note('Choose a frame, in the chart or in the table, to see its stacks.')),
  );
  /** @param {Frame} frame */
  const open = (frame) => {
    const slow = data.slowest.find(({index}) => index === frame.index);
    if (slow !== session.scope.filter.frame) session.narrow({frame: slow});
    chart.mark(frame);
    table.mark(slow);
    fill(opened, [
      make('div', 'caption', make('h2', '', `Frame ${spellCount(frame.index)}`), figures('facts', frameFigures(frame))),
      slow
        ? flameView(session)
        : make('section', 'pane empty', note('Its stacks were not kept: only the slowest frames keep theirs.')),
      slow &&
        labels.zones.length > 0 &&
        make('section', 'pane frame-zones', make('div', 'scroller', zonesTable(session, 'frames').element)),
    ]);
  };
  const chart = new FrameChart(data, open);
  /** @type {Table<Frame>} */
  const table = new Table({
    label: 'Slowest frames',
    columns: [
      numberColumn('Frame', (frame) => frame.index, spellCount),
      numberColumn('Duration', (frame) => frame.duration, spellTime),
      numberColumn('Collector', (frame) => frame.gc, spellTime),
      numberColumn('Allocated', (frame) => frame.allocated, spellBytes),
    ],
    rows: /** @type {Frame[]} */ (data.slowest),
    sorted: 1,
    onChoose: open,
    follows: true,
  });
  if (session.scope.filter.frame) open(session.scope.filter.frame);
  const slowest = make('section', 'pane slowest', make('div', 'scroller', table.element));
  return make('div', 'frames', chart.element, percentileTable(data), opened, slowest);
}
