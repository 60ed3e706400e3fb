// The timeline, which cuts every tab to a stretch of time, above the flame graph of that stretch.

import {goTo} from '../common/address.js';
import {button, dress, make, note, onKeys} from '../common/dom.js';
import {spellCount, spellTime} from '../common/units.js';
import {emptyPane} from './emptiness.js';
import {flameView} from './flame_view.js';
import {timelineChart} from './timeline_chart.js';
/** @import {ProfileData} from './data.js' */
/** @import {Session} from './session.js' */
/** @import {Span, Timeline} from './timeline.js' */

const NO_TIMELINE =
  'This profile has no timeline, so it cannot be cut to a stretch of time. Record it with lprof run --timeline, or ' +
  'with timeline = true. --focus, --ignore and --function keep the timeline, but other filters and a merge drop it.';

/**
 * @param {ProfileData} data
 * @param {Timeline} timeline
 */
function timelineRemarks({samples, interval}, timeline) {
  const {width, whole, hasDropped} = timeline;
  const remarks = [
    timeline.samples < samples &&
      `The timeline has only the newest ${spellCount(timeline.samples)} of ${spellCount(samples)} samples, from ` +
        `${timeline.secondsOf(whole.from)} s on.`,
    width >= 2 * interval && `To keep this page small, it is coarsened to steps of ${spellTime(width)}.`,
    hasDropped && 'In a stretch, the smallest amounts are folded into one box, and other filters miss them.',
    'A sample counts where it ended.',
  ];
  return remarks.filter(Boolean).join(' ');
}

/**
 * Two times to type, for a cut that is exact.
 * @param {Timeline} timeline
 * @param {Span} shown
 * @param {(stretch: Span | undefined) => void} cut
 */
function stretchFields(timeline, shown, cut) {
  const [from, to] = /** @type {const} */ (['from', 'to']).map((end) => {
    const input = dress(make('input', 'seconds'), {inputmode: 'decimal', 'aria-label': `Cut ${end}, in seconds`});
    input.value = timeline.secondsOf(shown[end]);
    input.addEventListener('input', () => to.setCustomValidity(''));
    onKeys(input, {Enter: () => apply()});
    return input;
  });
  const apply = () => {
    const stretch = timeline.stretchOf(from.value, to.value);
    if (stretch || (!from.value && !to.value)) return cut(stretch);
    to.setCustomValidity(`Give two rising times within ${timeline.spell(timeline.whole)}.`);
    to.reportValidity();
  };
  return make('span', 'stretch', 'From', from, 'to', to, 's', button('', 'Cut', apply));
}

/** @param {Session} session */
export function timelineView(session) {
  const {scope} = session;
  const {data, timeline} = scope.profile;
  if (!timeline) return emptyPane(NO_TIMELINE);
  /** @param {Span | undefined} stretch */
  const cut = (stretch) =>
    goTo({
      from: stretch && timeline.secondsOf(stretch.from),
      to: stretch && timeline.secondsOf(stretch.to),
      frame: '',
      frames: '',
    });
  const fields = stretchFields(timeline, scope.filter.stretch ?? timeline.whole, cut);
  const {element} = timelineChart(scope, timeline, cut);
  const caption = make('div', 'caption', fields, note(timelineRemarks(data, timeline)));
  return make('div', 'timeline', element, caption, flameView(session));
}
