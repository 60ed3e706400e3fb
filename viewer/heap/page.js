// The report of a snapshot: its heading and its tabs.

import {startAddress} from '../common/address.js';
import {readRecord} from '../common/record.js';
import {Shell} from '../common/shell.js';
import {spellBytes, spellCount, speller} from '../common/units.js';
import {clustersView} from './clusters_view.js';
import {growthView, leaksView} from './leaks_view.js';
import {Heap} from './objects.js';
import {objectsView} from './objects_view.js';
import {retainedView} from './retained_view.js';
import {classesView, heapOwnersView, heapTypesView, pathsView} from './tables.js';
/** @import {Heading} from '../common/shell.js' */
/** @import {HeapData} from './data.js' */

/**
 * In a report of leaks, a warning that not every snapshot has says whose it is.
 * @param {HeapData} data
 */
function heapWarnings({facts, base, between = []}) {
  if (!base) return facts.warnings;
  /** @type {[string, string[]][]} */
  const sides = [
    ['the first snapshot', base.warnings],
    ['a snapshot between', between.flatMap(({warnings}) => warnings)],
    ['the last snapshot', facts.warnings],
  ];
  /** @param {string} text */
  const isCommon = (text) => base.warnings.includes(text) && facts.warnings.includes(text);
  const all = sides.flatMap(([side, texts]) => texts.map((text) => (isCommon(text) ? text : `Of ${side}: ${text}`)));
  return [...new Set(all)];
}

/**
 * @param {HeapData} data
 * @returns {Heading}
 */
function heapHeading(data) {
  const {facts, base, boxes, snapshots = 0} = data;
  const garbage = facts.bytes - boxes.rows[0].retained;
  const spellChange = speller('bytes', true);
  /** @param {HeapData['facts']} side */
  const whole = (side) => side.bytes + side.external;
  const resident = facts.rss ? [base?.rss, facts.rss].flatMap((bytes) => (bytes ? [spellBytes(bytes)] : [])) : [];
  return {
    title: facts.title,
    subject: base ? 'Heap growth' : 'Heap snapshot',
    figures: [
      ['Growth', base && spellChange(whole(facts) - whole(base))],
      ['Snapshots', snapshots > 2 && spellCount(snapshots)],
      ['Before', base && spellBytes(whole(base))],
      ['After', base && spellBytes(whole(facts))],
      [facts.at_exit ? 'Resident at exit' : 'Resident', resident.length > 0 && resident.join(' to ')],
      ['Lua before collecting', !base && !!facts.bytes_before && spellBytes(facts.bytes_before)],
      ['Size', !base && spellBytes(facts.bytes)],
      ['Objects', spellCount(facts.objects)],
      ['Garbage', garbage > 0 && spellBytes(garbage)],
      ['Outside Lua', facts.external > 0 && spellBytes(facts.external)],
      ['Growth outside Lua', base && facts.external !== base.external && spellChange(facts.external - base.external)],
    ],
    warnings: heapWarnings(data),
    remarks: [
      !!base && !!facts.at_exit && !base.at_exit &&
        'The last snapshot was taken as the program ended, when its locals were gone.',
      boxes.omitted > 0 &&
        `To keep this page small, the chart's smallest boxes, ${spellCount(boxes.omitted)} in all, are folded` +
          ' into their holders.',
    ],
  };
}

/** @param {HeapData} data */
function showHeap(data) {
  const {leaks, growth} = data;
  const heap = new Heap(data);
  const hasOwners = data.owners.rows.some(({name}) => name !== '(shared)');
  const tabs = [
    leaks && {id: 'leaks', title: 'Leaks', render: () => leaksView(heap, leaks)},
    growth && {id: 'growth', title: 'Growth by class', render: () => growthView(heap, growth)},
    {id: 'retained', title: 'Retained', render: () => retainedView(heap)},
    {id: 'classes', title: 'Classes', render: () => classesView(heap)},
    {id: 'clusters', title: 'Clusters', render: () => clustersView(heap)},
    {id: 'paths', title: 'Paths', render: () => pathsView(heap)},
    {id: 'objects', title: 'Objects', render: () => objectsView(heap)},
    {id: 'types', title: 'Types', render: () => heapTypesView(heap)},
    hasOwners && {id: 'owners', title: 'Owners', render: () => heapOwnersView(data)},
  ];
  startAddress({find: data.find, object: data.object});
  new Shell(
    heapHeading(data),
    tabs.filter((tab) => !!tab),
    [],
  ).start(data.view);
}

showHeap(readRecord());
