// The report of a snapshot: its heading and its tabs.

import {readRecord} from '../common/record.js';
import {Shell} from '../common/shell.js';
import {spellBytes, spellCount, speller} from '../common/units.js';
import {growthView, leaksView} from './leaks_view.js';
import {retainedView} from './retained_view.js';
import {classesView, clustersView, heapOwnersView, heapTypesView, pathsView} from './tables.js';
/** @import {Heading} from '../common/shell.js' */
/** @import {HeapData} from './data.js' */

/**
 * @param {HeapData} data
 * @returns {Heading}
 */
function heapHeading({facts, base, boxes}) {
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
    warnings: [...new Set([...(base?.warnings ?? []), ...facts.warnings])],
    remarks: [
      boxes.omitted > 0 &&
        `To keep this page small, the chart's ${spellCount(boxes.omitted)} smallest boxes are folded into their holders.`,
    ],
  };
}

/** @param {HeapData} data */
function showHeap(data) {
  const {leaks, growth} = data;
  const viewpoint = {keys: [], query: ''};
  const hasOwners = data.owners.rows.some(({name}) => name !== '(shared)');
  const tabs = [
    leaks && {id: 'leaks', title: 'Leaks', render: () => leaksView(data, leaks)},
    growth && {id: 'growth', title: 'Growth by class', render: () => growthView(data, growth)},
    {id: 'retained', title: 'Retained', render: () => retainedView(data, viewpoint)},
    {id: 'classes', title: 'Classes', render: () => classesView(data)},
    {id: 'clusters', title: 'Clusters', render: () => clustersView(data)},
    {id: 'paths', title: 'Paths', render: () => pathsView(data)},
    {id: 'types', title: 'Types', render: () => heapTypesView(data)},
    hasOwners && {id: 'owners', title: 'Owners', render: () => heapOwnersView(data)},
  ];
  new Shell(
    heapHeading(data),
    tabs.filter((tab) => !!tab),
    [],
  ).open(data.view);
}

showHeap(readRecord());
