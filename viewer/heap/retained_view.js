// The icicle chart of retained memory: what would be freed along with each box.

import {figures, make, note} from '../common/dom.js';
import {Icicle, legendOf, shadeOf} from '../common/icicle.js';
import {spellBytes, spellCount, spellShare} from '../common/units.js';
import {openObject} from './columns.js';
import {weightOf} from './objects.js';
/** @import {Box} from '../common/icicle.js' */
/** @import {HeapBox} from './data.js' */
/** @import {Heap} from './objects.js' */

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
      ['Retained', `${spellBytes(weightOf(row))} (${spellShare(weightOf(row), whole)})`],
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
 * @param {Heap} heap
 * @param {string[]} words By box.
 * @param {string} query
 */
function summariseBoxes({data: {boxes}}, words, query) {
  const {rows, omitted} = boxes;
  const counted = rows.map(() => false);
  let bytes = 0;
  rows.forEach((row, index) => {
    counted[index] = index > 0 && (counted[row.parent] || words[index].includes(query));
    if (counted[index] && !counted[row.parent]) bytes += weightOf(row);
  });
  const found = bytes ? `Matches retain ${spellBytes(bytes)} (${spellShare(bytes, weightOf(rows[0]))})` : 'No match';
  const searched = `${spellCount(rows.length)} of ${spellCount(rows.length + omitted)} boxes`;
  return `${found}. Searched ${searched}; the Objects tab searches strings, keys and paths.`;
}

/** @param {Heap} heap */
export function retainedView(heap) {
  const {rows} = heap.data.boxes;
  // A box of one string is found by its text too.
  const words = rows.map((row, index) =>
    index ? `${labelOf(row)}\n${row.count === 1 ? heap.objects[row.object].name : ''}`.toLowerCase() : '',
  );
  /** @type {number[][]} */
  const families = rows.map(() => []);
  rows.forEach(({parent}, index) => families[parent]?.push(index));
  /**
   * @param {number} index
   * @returns {Box}
   */
  const boxOf = (index) => {
    const row = rows[index];
    const children = () => {
      const rest = families[index].reduce((left, child) => left - rows[child].retained, row.retained - row.bytes);
      return families[index].map(boxOf).concat(rest > 0 ? [remainderBox(rest)] : []);
    };
    return {
      key: index,
      label: labelOf(row),
      isTall: true,
      amount: spellBytes(weightOf(row)),
      words: words[index],
      weight: weightOf(row),
      tone: TYPE_TONES[row.type] ?? 'vm',
      shade: shadeOf(row.name),
      children,
      describe: () => describeHeapBox(row, weightOf(rows[0])),
      open: () => openObject(heap.objects[row.object]),
    };
  };
  const tones = new Set(rows.map(({type}) => TYPE_TONES[type]));
  const legend = legendOf(TONE_MEANINGS.filter(([tone]) => tones.has(tone)));
  /** @param {string} query */
  const summarise = (query) => summariseBoxes(heap, words, query);
  return new Icicle('Retained memory', boxOf(0), 'retained', summarise, [], legend).element;
}
