// The controls that choose what every tab of a profile shows, and the chips that undo a choice.

import {button, dress, fill, make, switcher} from '../common/dom.js';
import {spellCount} from '../common/units.js';
import {FRAME_METRICS} from './profile.js';
/** @import {Profile} from './profile.js' */
/** @import {Filter} from './scope.js' */

/** @type {Record<string, string>} */
const METRIC_TITLES = {
  time: 'Time',
  samples: 'Samples',
  bytes: 'Bytes',
  count: 'Blocks',
  live_bytes: 'Live bytes',
  live_count: 'Live blocks',
  peak_bytes: 'At the peak',
};

const SUSPENSIONS = [false, true, undefined];

/**
 * A frame has no live metrics and no suspended time, so whichever was chosen first gives way.
 * @param {Filter} old
 * @param {Partial<Filter>} change
 * @returns {Filter}
 */
export function changedFilter(old, change) {
  const filter = {...old, ...change};
  if (filter.frame && filter.metric >= FRAME_METRICS)
    Object.assign(filter, change.frame ? {metric: 0} : {frame: undefined});
  if (filter.frame && filter.suspended) Object.assign(filter, change.frame ? {suspended: false} : {frame: undefined});
  return filter;
}

/**
 * @param {Profile} profile
 * @param {(change: Partial<Filter>) => void} apply
 */
export function filterBar({data, suspendedNode}, apply) {
  const chips = make('span', 'chips');
  const titles = data.metrics.map(({name}) => METRIC_TITLES[name]);
  const metrics = switcher('Metric', titles, 0, (metric) => apply({metric}));
  const suspension = switcher('Coroutines', ['Running', 'Suspended', 'Both'], 0, (index) =>
    apply({suspended: SUSPENSIONS[index]}),
  );
  /**
   * @param {string} text
   * @param {string} noun
   * @param {Partial<Filter>} undo
   */
  const chip = (text, noun, undo) =>
    dress(
      button('chip', text, () => apply(undo)),
      {title: `Show every ${noun}`},
    );
  /** @param {Filter} filter */
  const show = ({metric, suspended, frame, owner, labels = [], zone}) => {
    metrics.show(metric);
    suspension.show(SUSPENSIONS.indexOf(suspended));
    fill(chips, [
      frame && chip(`Frame ${spellCount(frame.index)}`, 'frame', {frame: undefined}),
      owner !== undefined && chip(`Owner ${owner}`, 'owner', {owner: undefined}),
      ...labels.map((label) =>
        chip(`${label.key.name} = ${label.name}`, 'value', {labels: labels.filter((other) => other !== label)}),
      ),
      zone && chip(`Zone ${zone.name}`, 'zone', {zone: undefined}),
    ]);
  };
  return {controls: [chips, suspendedNode > 0 && suspension.element, metrics.element], show};
}
