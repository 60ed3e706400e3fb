// The report of a profile: its heading and its tabs.

import {make, note} from '../common/dom.js';
import {readRecord} from '../common/record.js';
import {Shell} from '../common/shell.js';
import {shareColumn, Table, textColumn} from '../common/table.js';
import {spellBytes, spellCount, speller, spellMany, spellTime} from '../common/units.js';
import {changedFilter, filterBar} from './filter_bar.js';
import {flameView} from './flame_view.js';
import {framesView} from './frames_view.js';
import {functionsView} from './functions_view.js';
import {labelsView, zonesView} from './labels_view.js';
import {Profile, SHARED_OWNER} from './profile.js';
import {Scope} from './scope.js';
import {PEAK_METRIC, sizeView} from './size_view.js';
import {sourceView} from './source_view.js';
/** @import {List} from '../common/record.js' */
/** @import {Heading, Tab} from '../common/shell.js' */
/** @import {Account, ProfileData} from './data.js' */
/** @import {Session} from './session.js' */

const ENOUGH_SAMPLES = 100;

/**
 * @param {ProfileData} data
 * @returns {Heading}
 */
function profileHeading(data) {
  const {kind, isDiff, samples, suspended, nodes, functions, labels, labelSets, cells} = data;
  const totals = data.metrics.map(({unit, total}) => speller(unit, isDiff)(total));
  const isAlloc = kind === 'alloc';
  const isSampled = !isDiff && data.interval > 0;
  const subject = {cpu: 'CPU', wall: 'Wall-clock', alloc: 'Allocation'}[kind];
  return {
    title: data.title,
    subject: `${subject} ${isDiff ? 'diff' : 'profile'}`,
    figures: [
      [{cpu: 'CPU time', wall: 'Wall time', alloc: 'Allocated'}[kind], !suspended && totals[0]],
      ['Running', suspended !== 0 && speller('time', isDiff)(data.metrics[0].total - suspended)],
      ['Suspended', suspended !== 0 && speller('time', isDiff)(suspended)],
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
      labels.omitted > 0 && `${spellMany(labels.omitted, 'light value')} of labels are left out.`,
      labelSets.omitted > 0 &&
        `A filter by label or zone misses the ${spellMany(labelSets.omitted, 'lightest combination')} of them.`,
      cells.omitted > 0 && 'With a filter by label or zone, the smallest amounts are folded into one box.',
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
    : make('section', 'pane empty', note('For one owner, types are known only within a frame, a label or a zone.'));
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
  const {data, labels} = session.scope.profile;
  const hasOwners = data.owners.some(({rows}) => rows.some(({name}) => name !== SHARED_OWNER));
  const tabs = [
    {id: 'flame', title: 'Flame graph', view: flameView, applies: true},
    {id: 'functions', title: 'Functions', view: functionsView, applies: true},
    {id: 'source', title: 'Source', view: sourceView, applies: true},
    {id: 'types', title: 'Types', view: typesView, applies: data.kind === 'alloc'},
    {id: 'frames', title: 'Frames', view: framesView, applies: data.bars.length > 0},
    {id: 'owners', title: 'Owners', view: ownersView, applies: hasOwners},
    {id: 'labels', title: 'Labels', view: labelsView, applies: labels.keys.length > 0},
    {id: 'zones', title: 'Zones', view: zonesView, applies: labels.zones.length > 0},
    {id: 'size', title: 'Heap size', view: sizeView, applies: data.heapSizes.length > 0},
  ];
  return tabs.filter(({applies}) => applies).map(({id, title, view}) => ({id, title, render: () => view(session)}));
}

/** @param {ProfileData} data */
function showProfile(data) {
  const profile = new Profile(data);
  const bar = filterBar(profile, (change) => {
    session.narrow(change);
    shell.refresh();
  });
  // Suspended time can dwarf running time, so a page that has both opens with the latter alone.
  const hasBoth = profile.suspendedNode > 0 && (data.isDiff || data.metrics[0].total !== data.suspended);
  /** @type {Session} */
  const session = {
    scope: new Scope(profile, {metric: data.metric, suspended: profile.suspendedNode ? !hasBoth : undefined}),
    inverted: data.view === 'inverted',
    labelKey: profile.labels.keys.find(({name}) => name === data.labelKey),
    open: (tab) => shell.open(tab),
    narrow(change) {
      session.scope = new Scope(profile, changedFilter(session.scope.filter, change));
      bar.show(session.scope.filter);
    },
  };
  const shell = new Shell(profileHeading(data), profileTabs(session), bar.controls);
  bar.show(session.scope.filter);
  shell.start(data.view);
}

showProfile(readRecord());
