// The report of a profile: its heading, its tabs, and the choice of metric, frame and owner.

import {button, dress, fill, make, note, switcher} from './dom.js';
import {flameView} from './flame_view.js';
import {framesView} from './frames_view.js';
import {functionsView} from './functions_view.js';
import {Profile, SHARED_OWNER} from './profile.js';
import {Scope} from './scope.js';
import {Shell} from './shell.js';
import {PEAK_METRIC, sizeView} from './size_view.js';
import {sourceView} from './source_view.js';
import {shareColumn, Table, textColumn} from './table.js';
import {spellBytes, spellCount, speller, spellMany, spellTime} from './units.js';
/** @import {Account, List, ProfileData} from './data.js' */
/** @import {Session} from './session.js' */
/** @import {Heading, Tab} from './shell.js' */

const ENOUGH_SAMPLES = 100;
const FRAME_METRICS = 2;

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

/**
 * @param {ProfileData} data
 * @returns {Heading}
 */
function profileHeading(data) {
  const {kind, isDiff, samples, nodes, functions} = data;
  const totals = data.metrics.map(({unit, total}) => speller(unit, isDiff)(total));
  const isAlloc = kind === 'alloc';
  const isSampled = !isDiff && data.interval > 0;
  const subject = {cpu: 'CPU', wall: 'Wall-clock', alloc: 'Allocation'}[kind];
  return {
    title: data.title,
    subject: `${subject} ${isDiff ? 'diff' : 'profile'}`,
    figures: [
      [{cpu: 'CPU time', wall: 'Wall time', alloc: 'Allocated'}[kind], totals[0]],
      ['Blocks', isAlloc && totals[1]],
      ['Not yet freed', isAlloc && totals[2]],
      [data.addsPeaks ? 'Sum of peaks' : 'Peak', isAlloc && (totals[PEAK_METRIC] ?? 'Not recorded')],
      ['Samples', isSampled && spellCount(samples)],
      ['Rate', isSampled && !isAlloc && samples > 0 && `${spellCount(data.rate)} Hz`],
      ['Frames', data.frameCount > 0 && spellCount(data.frameCount)],
      ['Elapsed', !isDiff && spellTime(data.duration)],
    ],
    warnings: [
      ...data.warnings,
      isSampled &&
        samples < ENOUGH_SAMPLES &&
        `Too few samples to trust small shares: ${samples}. Profile a longer run.`,
      data.dropped > 0 && `Samples dropped: ${spellCount(data.dropped)}.`,
    ],
    remarks: [
      isDiff && 'Against the base: red grew and blue shrank. Widths and shares are of all that changed.',
      isSampled && isAlloc && `Estimated from one sample in about ${spellBytes(data.interval)}.`,
      data.addsPeaks && 'Each state is shown at its own peak, and those may have come at different times.',
      data.slowFrames > 0 && `Stacks are kept only for frames over ${spellTime(data.slowFrames)}.`,
      nodes.omitted > 0 &&
        `To keep this page small, the ${spellMany(nodes.omitted, 'smallest call')} of the tree are folded into their callers.`,
      functions.omitted > 0 && `${spellMany(functions.omitted, 'function')} are left out with them.`,
    ],
  };
}

/**
 * @param {string} title
 * @param {Scope} scope
 * @param {List<Account>} accounts
 * @param {(row: Account) => void} [onChoose]
 */
function accountsView(title, scope, {rows, omitted}, onChoose) {
  const whole = scope.isWhole ? scope.whole : rows.reduce((sum, {self}) => sum + Math.abs(self), 0);
  const columns = [
    shareColumn('Self', (/** @type {Account} */ row) => row.self, {spell: scope.spell, signed: scope.signed, whole}),
    textColumn(title, (/** @type {Account} */ row) => row.name),
  ];
  const chosen = rows.find(({name}) => name === scope.filter.owner);
  const table = new Table({label: `${title}s`, columns, rows, omitted, chosen, onChoose});
  const hint =
    onChoose && note('Choose an owner to see only its part. Shared code is charged to the owner that called it.');
  return make('section', 'pane long-bars', make('div', 'scroller', table.element, hint));
}

/** @param {Session} session */
function typesView({scope}) {
  const types = scope.types();
  return types
    ? accountsView('Type', scope, types)
    : make('section', 'pane empty', note('For one owner, types are known only within a frame.'));
}

/** @param {Session} session */
function ownersView(session) {
  return accountsView('Owner', session.scope, session.scope.owners(), ({name}) => {
    session.narrow({owner: name});
    session.open('flame');
  });
}

/**
 * @param {Session} session
 * @returns {Tab[]}
 */
function profileTabs(session) {
  const {data} = session.scope.profile;
  const hasOwners = data.owners.some(({rows}) => rows.some(({name}) => name !== SHARED_OWNER));
  const tabs = [
    {id: 'flame', title: 'Flame graph', view: flameView, applies: true},
    {id: 'functions', title: 'Functions', view: functionsView, applies: true},
    {id: 'source', title: 'Source', view: sourceView, applies: true},
    {id: 'types', title: 'Types', view: typesView, applies: data.kind === 'alloc'},
    {id: 'frames', title: 'Frames', view: framesView, applies: data.bars.length > 0},
    {id: 'owners', title: 'Owners', view: ownersView, applies: hasOwners},
    {id: 'size', title: 'Heap size', view: sizeView, applies: data.heapSizes.length > 0},
  ];
  return tabs.filter(({applies}) => applies).map(({id, title, view}) => ({id, title, render: () => view(session)}));
}

/** @param {ProfileData} data */
export function showProfile(data) {
  const profile = new Profile(data);
  const chips = make('span', 'chips');
  /** @param {Parameters<Session['narrow']>[0]} change */
  const apply = (change) => {
    session.narrow(change);
    shell.refresh();
  };
  /**
   * @param {string} label
   * @param {'frame' | 'owner'} key
   */
  const chip = (label, key) =>
    dress(
      button('chip', label, () => apply({[key]: undefined})),
      {title: `Show every ${key}`},
    );
  const metrics = switcher(
    'Metric',
    data.metrics.map(({name}) => METRIC_TITLES[name]),
    data.metric,
    (metric) => apply({metric}),
  );
  /** @type {Session} */
  const session = {
    scope: new Scope(profile, {metric: data.metric}),
    inverted: data.view === 'inverted',
    viewpoint: {keys: [], query: ''},
    open: (tab) => shell.open(tab),
    narrow(change) {
      const filter = {...session.scope.filter, ...change};
      // A frame has no live metrics, so whichever of the two was chosen first gives way.
      if (filter.frame && filter.metric >= FRAME_METRICS)
        Object.assign(filter, change.frame ? {metric: 0} : {frame: undefined});
      if (change.metric === undefined) session.viewpoint.keys = [];
      session.scope = new Scope(profile, filter);
      metrics.show(filter.metric);
      fill(chips, [
        filter.frame && chip(`Frame ${spellCount(filter.frame.index)}`, 'frame'),
        filter.owner !== undefined && chip(`Owner ${filter.owner}`, 'owner'),
      ]);
    },
  };
  const shell = new Shell(profileHeading(data), profileTabs(session), [chips, metrics.element]);
  shell.open(data.view);
}
