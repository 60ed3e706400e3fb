// A scope's call tree as boxes, from the callers down or from the spenders up.

import {figures, make, note} from '../common/dom.js';
import {shadeOf} from '../common/icicle.js';
import {spellShare} from '../common/units.js';
import {placeOf} from './profile.js';
/** @import {Box} from '../common/icicle.js' */
/** @import {Callable} from './profile.js' */
/** @import {Session} from './session.js' */

/**
 * Where `a.b.c` does not fit, its end says more than its start.
 * @param {string} name
 * @param {number} room In characters.
 */
function shortName(name, room) {
  if (name.length <= room || !/^[\w.:]+$/.test(name)) return name;
  const parts = name.split('.');
  const fewest = parts.length > 2 ? 2 : 1;
  while (parts.length > fewest && parts.join('.').length > room) parts.shift();
  return parts.join('.') || name;
}

/**
 * @param {Session} session
 * @param {Callable} callable
 * @param {{weight: number, total: number, self?: number}} amounts
 * @param {() => Box[]} children
 * @returns {Box}
 */
function flameBox(session, callable, {weight, total, self}, children) {
  const {spell, whole, signed} = session.scope;
  const place = placeOf(callable, callable.line);
  const isReal = callable.amounts.length > 0;
  /** @param {number} value */
  const withShare = (value) => `${spell(value)} (${spellShare(value, whole)})`;
  const open = () => {
    session.callable = callable;
    session.open('functions');
  };
  return {
    key: callable.id,
    label: callable.name,
    shorten: (room) => shortName(callable.name, room),
    amount: spell(total),
    words: isReal ? `${callable.name} ${place}`.toLowerCase() : '',
    weight,
    tone: !signed ? callable.kind : total > 0 ? 'grew' : 'shrank',
    shade: signed ? Math.abs(total) / (weight || 1) : shadeOf(callable.source),
    children: () => children().sort((a, b) => b.weight - a.weight),
    describe: () => [
      make('div', 'subject', make('b', '', callable.name), make('span', '', place)),
      figures('facts', [
        [self === undefined && isReal ? 'Through here' : 'Total', withShare(total)],
        ['Self', self !== undefined && isReal && withShare(self)],
        ['Owner', callable.owner],
      ]),
      callable.kind === 'folded' && note('Calls too small to keep in this page.'),
    ],
    open: isReal ? open : undefined,
  };
}

/**
 * @param {Session} session
 * @param {number} node
 * @returns {Box}
 */
export function callerBox(session, node) {
  const {profile, weights, totals, selves} = session.scope;
  return flameBox(
    session,
    profile.callables[node],
    {weight: weights[node], total: totals[node], self: selves[node]},
    () => profile.children(node).flatMap((child) => (weights[child] ? [callerBox(session, child)] : [])),
  );
}

/**
 * The stacks that pass through an inverted box: for each, the node that spent and the next one up.
 * @typedef {{spenders: number[], nexts: number[], weight: number, total: number}} Stacks
 */

/**
 * @param {Session} session
 * @param {Callable} callable
 * @param {Stacks} stacks
 * @returns {Box}
 */
function spenderBox(session, callable, stacks) {
  const {profile, selves} = session.scope;
  return flameBox(session, callable, stacks, () => {
    /** @type {Map<Callable, Stacks>} */
    const groups = new Map();
    stacks.nexts.forEach((node, index) => {
      if (!node) return;
      const spender = stacks.spenders[index];
      let group = groups.get(profile.callables[node]);
      if (!group) groups.set(profile.callables[node], (group = {spenders: [], nexts: [], weight: 0, total: 0}));
      group.spenders.push(spender);
      group.nexts.push(profile.parents[node]);
      group.weight += Math.abs(selves[spender]);
      group.total += selves[spender];
    });
    return [...groups].map(([caller, group]) => spenderBox(session, caller, group));
  });
}

/** @param {Session} session */
export function invertedBox(session) {
  const {profile, selves, weights, totals} = session.scope;
  const spenders = [...selves.keys()].filter((node) => selves[node]);
  return spenderBox(session, profile.everything, {spenders, nexts: spenders, weight: weights[0], total: totals[0]});
}
