// The controls that choose what every tab of a profile shows, and the chips that undo a choice.

import {goTo} from '../common/address.js';
import {button, dress, fill, make, switcher} from '../common/dom.js';
import {choicesOf, SUSPENSIONS} from './filter.js';
/** @import {Profile} from './profile.js' */
/** @import {Scope} from './scope.js' */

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

/** @param {Profile} profile */
export function filterBar(profile) {
  const {data, suspendedNode} = profile;
  const chips = make('span', 'chips');
  const titles = data.metrics.map(({name}) => METRIC_TITLES[name]);
  const metrics = switcher('Metric', titles, 0, (index) => goTo({metric: data.metrics[index].name}));
  const suspension = switcher('Coroutines', ['Running', 'Suspended', 'Both'], 0, (index) =>
    goTo({coroutines: SUSPENSIONS[index][0]}),
  );
  /** @param {Scope} scope */
  const show = ({filter}) => {
    metrics.show(filter.metric);
    suspension.show(SUSPENSIONS.findIndex(([, suspended]) => suspended === filter.suspended));
    fill(
      chips,
      choicesOf(profile, filter).map(({text, hint, undo}) =>
        dress(
          button('chip', text, () => goTo(undo)),
          {title: hint},
        ),
      ),
    );
  };
  return {controls: [chips, suspendedNode > 0 && suspension.element, metrics.element], show};
}
