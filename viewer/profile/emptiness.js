// Says why a view has little or nothing to show.

import {make, note} from '../common/dom.js';
import {spellCount, spellTime} from '../common/units.js';
import {choicesOf} from './filter.js';
import {FRAME_METRICS} from './profile.js';
/** @import {ProfileData, SlowFrame} from './data.js' */
/** @import {Scope} from './scope.js' */

// A frame may miss a sample or two by chance.
const SAMPLES_MISSED = 4;

/** @param {string} reason */
export function emptyPane(reason) {
  return make('section', 'pane empty', note(reason));
}

/**
 * @param {ProfileData} data
 * @param {SlowFrame} frame
 * @returns {string | false}
 */
export function whyFrameWaited({kind, interval, rate}, {duration, totals: [time]}) {
  const gap = Math.max(interval, rate && 1e9 / rate);
  return (
    kind === 'cpu' &&
    duration - time > Math.max(time, SAMPLES_MISSED * gap) &&
    `This frame mostly waited, in a call or for the processor: of its ${spellTime(duration)}, ` +
      `${time ? spellTime(time) : 'none'} was sampled as CPU time. ` +
      'A profile of the wall clock (--mode wall) shows where it waited.'
  );
}

/**
 * @param {ProfileData} data
 * @param {SlowFrame} frame
 */
function whyFrameEmpty(data, frame) {
  const name = `frame ${spellCount(frame.index)}`;
  if (data.kind === 'alloc') return `No allocation was ${data.interval ? 'sampled' : 'made'} in ${name}.`;
  return whyFrameWaited(data, frame) || `No sample fell in ${name}, which took ${spellTime(frame.duration)}.`;
}

/**
 * Empty if the scope has something.
 * @param {Scope} scope
 */
export function whyEmpty(scope) {
  const {profile, filter} = scope;
  const {data} = profile;
  const {frame, stretch, metric, suspended} = filter;
  if (scope.weights[0]) return '';
  if (data.whyEmpty) return data.whyEmpty.trim();
  if (frame && metric >= FRAME_METRICS)
    return 'A frame has only what was allocated, not what stayed live. Choose Bytes or Blocks, or remove the frame.';
  if ((frame || stretch) && suspended)
    return `Suspended time is not kept by ${frame ? 'frame' : 'the timeline'}. Choose Running, or remove the filter.`;
  if (frame && !frame.totals[metric]) return whyFrameEmpty(data, frame);
  const choices = choicesOf(profile, filter).map(({text}) => text);
  if (choices.length && data.metrics[metric].magnitude)
    return `No ${data.isDiff ? 'change' : 'sample'} passes the filter: ${choices.join(', ')}.`;
  if (data.isDiff) return 'Nothing changed.';
  if (suspended === false && data.suspended) return 'All the time was spent suspended.';
  return metric >= FRAME_METRICS && data.metrics[0].total
    ? 'None of what was allocated was still live.'
    : 'Nothing was recorded.';
}

/**
 * For a function or a line that was chosen in another metric, or under another filter.
 * @param {Scope} scope
 * @param {string} noun
 */
export function absenceNote(scope, noun) {
  const {signed, isWhole} = scope;
  const where = isWhole ? 'in this metric' : 'in this metric, under this filter';
  const doubt = !isWhole && scope.hasFolds() ? ', unless it is among the folded calls' : '';
  return make('p', 'absent', `This ${noun} has ${signed ? 'no net change' : 'nothing'} ${where}${doubt}.`);
}
