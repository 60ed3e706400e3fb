// What every tab of a profile is narrowed to, as the address names it. What the page lacks is ignored.

import {readAddress, readAddressList} from '../common/address.js';
import {spellCount} from '../common/units.js';
import {SHARED_OWNER} from './profile.js';
/** @import {Changes} from '../common/address.js' */
/** @import {Profile} from './profile.js' */
/** @import {Filter} from './scope.js' */

export const FILTER_NAMES = ['metric', 'coroutines', 'frame', 'from', 'to', 'owner', 'label', 'zone'];

/** @type {[string, boolean | undefined][]} */
export const SUSPENSIONS = [
  ['running', false],
  ['suspended', true],
  ['both', undefined],
];

/** @param {Profile} profile */
function readSuspension({data, suspendedNode}) {
  if (!suspendedNode) return undefined;
  const named = SUSPENSIONS.find(([name]) => name === readAddress('coroutines'));
  // Suspended time can dwarf running time, so a page that has both opens with the latter alone.
  return named ? named[1] : !data.isDiff && data.metrics[0].total === data.suspended;
}

/** @param {Profile} profile */
function readOwner({data, functions}) {
  const owner = readAddress('owner');
  const isKnown =
    owner === SHARED_OWNER ||
    functions.some((each) => each.owner === owner) ||
    data.owners.some(({rows}) => rows.some(({name}) => name === owner));
  return owner && isKnown ? owner : undefined;
}

/**
 * @param {Profile} profile
 * @returns {Filter}
 */
export function readFilter(profile) {
  const {data, labels, timeline} = profile;
  const metric = data.metrics.findIndex(({name}) => name === readAddress('metric'));
  const named = readAddressList('label').flatMap((id) => labels.byId.labels.get(id) ?? []);
  return {
    metric: metric < 0 ? data.metric : metric,
    suspended: readSuspension(profile),
    frame: data.slowest.find(({index}) => String(index) === readAddress('frame')),
    stretch: timeline?.stretchOf(readAddress('from'), readAddress('to')),
    owner: readOwner(profile),
    labels: [...new Map(named.map((label) => [label.key, label])).values()],
    zone: labels.byId.zones.get(readAddress('zone')),
  };
}

/**
 * The parts of a filter that can be taken away, in words.
 * @param {Profile} profile
 * @param {Filter} filter
 * @returns {{text: string, hint: string, undo: Changes}[]}
 */
export function choicesOf({timeline}, {stretch, frame, owner, labels = [], zone}) {
  const ids = labels.map(({id}) => id);
  const choices = [
    stretch && timeline && {text: timeline.spell(stretch), hint: 'Show the whole run', undo: {from: '', to: ''}},
    frame && {text: `Frame ${spellCount(frame.index)}`, hint: 'Show every frame', undo: {frame: ''}},
    owner && {text: `Owner ${owner}`, hint: 'Show every owner', undo: {owner: ''}},
    ...labels.map(({id, key, name}) => ({
      text: `${key.name} = ${name}`,
      hint: 'Show every value',
      undo: {label: ids.filter((other) => other !== id)},
    })),
    zone && {text: `Zone ${zone.name}`, hint: 'Show every zone', undo: {zone: ''}},
  ];
  return choices.flatMap((choice) => choice || []);
}
