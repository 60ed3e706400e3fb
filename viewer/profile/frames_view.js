// Frame times and their percentiles, the slowest frames, and the flame graph and zones of the one opened.

import {pushAddress, readAddress, replaceAddress} from '../common/address.js';
import {figures, fill, make, note, wrappable} from '../common/dom.js';
import {reveal} from '../common/redraw.js';
import {Table} from '../common/table.js';
import {numberColumn} from '../common/table_columns.js';
import {spellBytes, spellCount, spellMany, spellTime} from '../common/units.js';
import {emptyPane, whyFrameWaited} from './emptiness.js';
import {flameView} from './flame_view.js';
import {frameChart, frameFigures} from './frame_chart.js';
import {hasStacks, percentilesOf} from './frames.js';
import {zonesTable} from './labels_view.js';
import {FRAME_METRICS} from './profile.js';
/** @import {Frame, ProfileData} from './data.js' */
/** @import {Scope} from './scope.js' */
/** @import {Session} from './session.js' */

/**
 * @param {ProfileData['percentiles']} percentiles
 * @param {(string | false | undefined)[]} remarks
 */
function percentileTable(percentiles, ...remarks) {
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
  return make('section', 'pane', table, ...remarks.map((remark) => !!remark && note(remark)));
}

/**
 * The frames that overlap the stretch, if there is one, and their percentiles.
 * @param {Scope} scope
 */
function framesOf({profile: {data, frames, timeline}, filter: {stretch}}) {
  const {percentiles, frameCount, framesABar} = data;
  const lacksOld = percentiles.frames < frameCount;
  const ofAll = lacksOld ? `Of the last ${spellMany(percentiles.frames, 'frame')}` : 'Of the whole run';
  if (!stretch || !timeline) return {frames, percentiles, remark: lacksOld && `${ofAll}.`};
  const [from, to] = [stretch.from * timeline.width, stretch.to * timeline.width];
  const within = frames.filter(({start, duration}) => start < to && start + duration > from);
  // Of the frames before the recent ones, only the slowest were kept.
  const firstRecent = frames.find(({index}) => index > frameCount - percentiles.frames);
  const isComplete = framesABar === 1 && (!lacksOld || (!!firstRecent && firstRecent.start <= from));
  return isComplete
    ? {frames: within, percentiles: percentilesOf(within), remark: `Of ${spellMany(within.length, 'frame')}.`}
    : {frames: within, percentiles, remark: `${ofAll}, since the page lacks some frames of the stretch.`};
}

/**
 * @param {Session} session
 * @param {Frame | undefined} frame
 */
function openedFrame(session, frame) {
  if (!frame) return [emptyPane('Choose a frame, in the chart or in the table, to see its stacks.')];
  const {profile, filter, weights} = session.scope;
  const {slowFrames} = profile.data;
  const title = make('h2', '', `Frame ${spellCount(frame.index)}`);
  const caption = make('div', 'caption', title, figures('facts', frameFigures(frame)));
  const kept = frame.duration <= slowFrames ? `frames over ${spellTime(slowFrames)}` : 'the slowest frames';
  if (!filter.frame) return [caption, emptyPane(`Its stacks were not kept: only ${kept} keep theirs.`)];
  const waited = weights[0] > 0 && whyFrameWaited(profile.data, filter.frame);
  return [
    caption,
    waited && make('p', 'absent', wrappable(waited)),
    flameView(session),
    profile.labels.zones.length > 0 &&
      make('section', 'pane frame-zones', make('div', 'scroller', zonesTable(session, 'frames').element)),
  ];
}

/** @param {Session} session */
export function framesView(session) {
  const {data} = session.profile;
  const {frames, percentiles, remark} = framesOf(session.scope);
  if (!frames.length) return emptyPane('The page has no frame in this stretch of time.');
  const opened = make('div', 'opened');
  /** @param {Frame | undefined} frame */
  const show = (frame) => {
    session.read();
    chart.mark(frame?.index);
    table.mark(session.scope.filter.frame);
    fill(opened, openedFrame(session, frame));
  };
  /** @param {Frame} frame */
  const open = (frame) => {
    // A frame has no live metrics and no suspended time, so those give way.
    const {metric, suspended} = session.scope.filter;
    if (metric >= FRAME_METRICS) replaceAddress({metric: data.metrics[0].name});
    if (suspended) replaceAddress({coroutines: 'running'});
    replaceAddress({'flame.zoom': ''});
    show(frame);
  };
  const chart = frameChart(data, frames, percentiles.duration, (frame, isStep) => {
    (isStep ? replaceAddress : pushAddress)({frame: frame.index});
    open(frame);
    if (!isStep) reveal(opened);
  });
  /** @type {Table<Frame>} */
  const table = new Table({
    label: 'Slowest frames',
    name: 'frame',
    columns: [
      numberColumn('Frame', (frame) => frame.index, spellCount),
      numberColumn('Duration', (frame) => frame.duration, spellTime),
      numberColumn('Collector', (frame) => frame.gc, spellTime),
      numberColumn('Allocated', (frame) => frame.allocated, spellBytes),
    ],
    rows: frames.filter(hasStacks).sort((a, b) => b.duration - a.duration),
    keyOf: (frame) => String(frame.index),
    sorted: 1,
    onChoose: open,
    onPick: () => reveal(opened),
    follows: true,
  });
  const named = Number(readAddress('frame'));
  show(session.profile.frames.find(({index}) => index === named));
  const slowest = make('section', 'pane slowest', make('div', 'scroller', table.element));
  const summary = percentileTable(percentiles, remark, data.percentiles.caveat);
  return make('div', 'frames', chart.element, summary, opened, slowest);
}
