// The tables of labels and of zones. Choosing a row narrows every tab to it.

import {goTo, readAddress} from '../common/address.js';
import {note, switcher} from '../common/dom.js';
import {Table} from '../common/table.js';
import {numberColumn, shareColumn, textColumn} from '../common/table_columns.js';
import {speller, spellTime} from '../common/units.js';
import {whyEmpty} from './emptiness.js';
import {baseOf} from './comparison.js';
import {labelIn, tallyOf} from './labels.js';
import {Scope} from './scope.js';
import {narrowTo} from './session.js';
/** @import {Column} from '../common/table_columns.js' */
/** @import {Label, LabelSet, Tally, Zone} from './labels.js' */
/** @import {Session} from './session.js' */

/**
 * @typedef {{running: number, suspended: number}} Split
 * @typedef {Split & {zone: Zone, tally?: Tally}} ZoneRow
 */

const FRAME_ZONE_SIZE = 4;

/**
 * The amounts of each label or zone within a scope.
 * @template {{charges: number[]}} Group
 * @param {Scope} scope
 * @param {Group[]} groups
 * @param {(set: LabelSet) => Group[]} groupsOf
 * @returns {Map<Group, Split>}
 */
function splitsOf(scope, groups, groupsOf) {
  const {profile, filter} = scope;
  const count = profile.data.metrics.length;
  /** @param {number[]} charges */
  const split = (charges) => ({running: charges[filter.metric] ?? 0, suspended: charges[count + filter.metric] ?? 0});
  // The record's own figures are exact even where the page lacks some sets.
  const splits = new Map(groups.map((group) => [group, split(scope.isWhole ? group.charges : [])]));
  for (const {node, set, self} of scope.isWhole ? [] : scope.labelledCells()) {
    for (const group of set ? groupsOf(set) : []) {
      const sums = splits.get(group);
      if (sums) sums[profile.isSuspended[node] ? 'suspended' : 'running'] += self;
    }
  }
  return splits;
}

/**
 * Running and suspended time each have a column, with shares of their own.
 * @param {Scope} scope
 * @param {string} title For a profile without suspended time.
 * @returns {Column<Split>[]}
 */
function splitColumns({profile, filter, selves, spell, signed, whole}, title) {
  if (!profile.suspendedNode) return [shareColumn(title, (row) => row.running, {spell, signed, whole})];
  const sums = [0, 0];
  selves.forEach((self, node) => (sums[profile.isSuspended[node]] += Math.abs(self)));
  const wholes = sums.map((sum, isSuspended) => baseOf(profile.data, filter.metric, Boolean(isSuspended)) || sum);
  return [
    shareColumn('Running', (row) => row.running, {spell, signed, whole: wholes[0]}),
    shareColumn('Suspended', (row) => row.suspended, {spell, signed, whole: wholes[1]}),
  ];
}

/** @param {Session} session */
export function labelsView(session) {
  const {profile, filter} = session.scope;
  const {keys, byId} = profile.labels;
  const key = byId.keys.get(readAddress('key')) ?? byId.keys.get(profile.data.labelKey) ?? keys[0];
  const others = (filter.labels ?? []).filter((label) => label.key !== key);
  const scope = new Scope(profile, {...filter, labels: others, suspended: undefined});
  const order = filter.suspended ? 'suspended' : 'running';
  const rows = [...splitsOf(scope, key.values, (set) => [labelIn(set, key)])]
    .map(([label, split]) => ({label, ...split}))
    .filter((row) => row.running || row.suspended)
    .sort((a, b) => Math.abs(b[order]) - Math.abs(a[order]) || Math.abs(b.suspended) - Math.abs(a.suspended));
  /** @type {Table<Split & {label: Label}>} */
  const table = new Table({
    label: 'Values',
    name: 'values',
    columns: [
      ...splitColumns(scope, 'Self'),
      textColumn(key.name, (/** @type {{label: Label}} */ row) => row.label.name),
    ],
    rows,
    sorted: Number(order === 'suspended'),
    chosen: rows.find(({label}) => filter.labels?.includes(label)),
    onOpen: ({label}) => narrowTo({tab: 'flame', label: [...others, label].map(({id}) => id)}),
    omitted: profile.data.labels.omitted,
    empty: whyEmpty(scope),
  });
  const names = keys.map(({name}) => name);
  const choice = switcher('Key', names, keys.indexOf(key), (index) => goTo({key: keys[index].id}));
  const pane = table.searchable(choice.element);
  pane.classList.add('medium-bars');
  pane.append(note('Choose a value to see only its samples in every tab.'));
  return pane;
}

/**
 * The exact counts and times: those of the chosen frame, or else of the whole profile.
 * @param {Scope} scope
 */
function talliesOf({profile, filter: {frame}}) {
  const {zones} = profile.labels;
  if (!frame) return new Map(zones.map((zone) => [zone, zone.tally]));
  /** @type {Map<Zone, Tally | undefined>} */
  const tallies = new Map();
  const {rows} = frame.zones;
  for (let at = 0; at < rows.length; at += FRAME_ZONE_SIZE)
    tallies.set(zones[rows[at]], tallyOf(rows.slice(at + 1, at + FRAME_ZONE_SIZE)));
  return tallies;
}

/**
 * @param {Session} session
 * @param {string} tab The one to open once a zone is chosen.
 */
export function zonesTable(session, tab) {
  const {profile, filter} = session.scope;
  const scope = new Scope(profile, {...filter, zone: undefined, suspended: undefined});
  // Passes are not counted by label, by owner or by stretch.
  const isCut = filter.labels?.length || filter.owner !== undefined || (filter.stretch && !filter.frame);
  const tallies = isCut ? new Map() : talliesOf(scope);
  /** @param {ZoneRow} row */
  const elapsed = (row) => Math.abs(row.tally?.total ?? 0);
  /** @type {ZoneRow[]} */
  const rows = [...splitsOf(scope, profile.labels.zones, (set) => set.zones)]
    .map(([zone, split]) => ({zone, tally: tallies.get(zone), ...split}))
    .filter((row) => row.tally || row.running || row.suspended)
    .sort((a, b) => elapsed(b) - elapsed(a) || Math.abs(b.running) - Math.abs(a.running));
  /** @type {Column<ZoneRow>[]} */
  const exact = [
    {...numberColumn('Count', (row) => row.tally?.count ?? 0, speller('count', scope.signed)), bySize: true},
    {...numberColumn('Elapsed', (row) => row.tally?.total ?? 0, speller('time', scope.signed)), bySize: true},
    numberColumn('Longest', (row) => row.tally?.longest ?? 0, spellTime),
  ];
  const isCounted = rows.some(({tally}) => tally);
  return new Table({
    label: 'Zones',
    name: 'zones',
    columns: [
      ...(isCounted ? exact : []),
      ...splitColumns(scope, 'Inside'),
      textColumn('Zone', (/** @type {ZoneRow} */ row) => row.zone.name),
    ],
    rows,
    sorted: Number(isCounted),
    omitted: (filter.frame ?? profile.data).zones.omitted,
    chosen: rows.find(({zone}) => zone === filter.zone),
    onOpen: ({zone}) => narrowTo({tab, zone: zone.id}),
    empty: whyEmpty(scope),
  });
}

/** @param {Session} session */
export function zonesView(session) {
  const pane = zonesTable(session, 'flame').searchable();
  pane.classList.add('medium-bars');
  pane.append(
    note(
      'Choose a zone to see only its samples in every tab. Counts and elapsed times are exact and include waits, ' +
        'but are not kept by label, by owner or by stretch of time.',
    ),
  );
  return pane;
}
