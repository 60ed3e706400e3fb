// The icicle chart of retained memory: what would be freed along with each box.

import {figures, make, note} from '../common/dom.js';
import {Icicle, legendOf, shadeOf} from '../common/icicle.js';
import {spellBytes, spellCount, spellShare} from '../common/units.js';
/** @import {Box, Viewpoint} from '../common/icicle.js' */
/** @import {HeapBox, HeapData} from './data.js' */

/** @type {Record<string, string>} */
const TYPE_TONES = {
  state: 'root',
  table: 'tables',
  string: 'c',
  function: 'lua',
  cfunction: 'lua',
  proto: 'vm',
  thread: 'native',
  userdata: 'userdata',
};

/** @type {[string, string][]} */
const TONE_MEANINGS = [
  ['tables', 'Table'],
  ['c', 'String'],
  ['lua', 'Function'],
  ['vm', 'Code'],
  ['native', 'Thread'],
  ['userdata', 'Userdata'],
];

/** @param {HeapBox} row */
function sizeOf(row) {
  return row.retained + row.external;
}

/** @param {HeapBox} row */
function labelOf({parent, edge, name, count}) {
  return parent < 0 ? 'all' : `${edge}: ${name}${count > 1 ? ` ×${spellCount(count)}` : ''}`;
}

/**
 * @param {HeapBox} row
 * @param {number} whole
 */
function describeHeapBox(row, whole) {
  return [
    make(
      'div',
      'subject',
      make('b', '', row.parent < 0 ? 'All that is reachable' : row.name),
      make('span', '', row.path ?? row.edge),
    ),
    figures('facts', [
      ['Retained', `${spellBytes(sizeOf(row))} (${spellShare(sizeOf(row), whole)})`],
      ['Of that, outside Lua', row.external > 0 && spellBytes(row.external)],
      ['Own size', spellBytes(row.bytes)],
      [
        'Objects',
        row.parent >= 0 && `${spellCount(row.count)}${row.isChain ? ', with those linked below folded in' : ''}`,
      ],
      ['Allocated at', row.site],
    ]),
  ];
}

/**
 * Stands for what a box retains beyond itself and the children that are in the page.
 * @param {number} weight
 * @returns {Box}
 */
function remainderBox(weight) {
  const describe = () => [
    figures('facts', [['Folded', spellBytes(weight)]]),
    note('Objects too small or too deep to keep in this page.'),
  ];
  return {
    key: -1,
    label: '(folded)',
    amount: spellBytes(weight),
    isTall: true,
    words: '',
    weight,
    tone: 'folded',
    shade: 0,
    children: () => [],
    describe,
  };
}

/**
 * @param {HeapBox[]} rows
 * @param {string} query
 */
function summariseBoxes(rows, query) {
  const counted = rows.map(() => false);
  let bytes = 0;
  rows.forEach((row, index) => {
    counted[index] = index > 0 && (counted[row.parent] || labelOf(row).toLowerCase().includes(query));
    if (counted[index] && !counted[row.parent]) bytes += sizeOf(row);
  });
  return bytes ? `Matches retain ${spellBytes(bytes)} (${spellShare(bytes, sizeOf(rows[0]))})` : 'No match';
}

/**
 * @param {HeapData} data
 * @param {Viewpoint} viewpoint
 */
export function retainedView({boxes: {rows}}, viewpoint) {
  /** @type {number[][]} */
  const families = rows.map(() => []);
  rows.forEach(({parent}, index) => families[parent]?.push(index));
  /**
   * @param {number} index
   * @returns {Box}
   */
  const boxOf = (index) => {
    const row = rows[index];
    const label = labelOf(row);
    const children = () => {
      const rest = families[index].reduce((left, child) => left - rows[child].retained, row.retained - row.bytes);
      return families[index].map(boxOf).concat(rest > 0 ? [remainderBox(rest)] : []);
    };
    return {
      key: index,
      label,
      isTall: true,
      amount: spellBytes(sizeOf(row)),
      words: index ? label.toLowerCase() : '',
      weight: sizeOf(row),
      tone: TYPE_TONES[row.type] ?? 'vm',
      shade: shadeOf(row.name),
      children,
      describe: () => describeHeapBox(row, sizeOf(rows[0])),
    };
  };
  const tones = new Set(rows.map(({type}) => TYPE_TONES[type]));
  const legend = legendOf(TONE_MEANINGS.filter(([tone]) => tones.has(tone)));
  return new Icicle('Retained memory', boxOf(0), viewpoint, (query) => summariseBoxes(rows, query), [], legend).element;
}
