// A scope's call tree as boxes, from the callers down or from the spenders up.

import {goTo} from '../common/address.js';
import {figures, make, note} from '../common/dom.js';
import {shadeOf} from '../common/icicle.js';
import {spellShare} from '../common/units.js';
import {placeOf} from './profile.js';
/** @import {Box} from '../common/icicle.js' */
/** @import {FlameSearch} from './flame_search.js' */
/** @import {Callable} from './profile.js' */
/** @import {Scope} from './scope.js' */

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
 * @param {Scope} scope
 * @param {Callable} callable
 * @param {{weight: number, total: number, self?: number}} amounts
 * @param {() => Box[]} children
 * @param {(query: string) => number} matchesBelow
 * @returns {Box}
 */
function flameBox({spell, whole, signed}, callable, {weight, total, self}, children, matchesBelow) {
  const isReal = callable.amounts.length > 0;
  /** @param {number} value */
  const withShare = (value) => `${spell(value)} (${spellShare(value, whole)})`;
  return {
    key: callable.shortId,
    label: callable.name,
    shorten: (room) => shortName(callable.name, room),
    amount: spell(total),
    words: callable.words,
    matchesBelow,
    weight,
    tone: !signed ? callable.kind : total > 0 ? 'grew' : 'shrank',
    shade: signed ? Math.abs(total) / (weight || 1) : shadeOf(callable.source),
    children: () => children().sort((a, b) => b.weight - a.weight),
    describe: () => [
      make('div', 'subject', make('b', '', callable.name), make('span', '', placeOf(callable, callable.line))),
      figures('facts', [
        [self === undefined && isReal ? 'Through here' : 'Total', withShare(total)],
        ['Self', self !== undefined && isReal && withShare(self)],
        ['Owner', callable.owner],
      ]),
      callable.kind === 'folded' && note('Calls too small to keep in this page.'),
    ],
    open: isReal ? () => goTo({tab: 'functions', function: callable.id}) : undefined,
  };
}

/**
 * @param {FlameSearch} search
 * @param {number} node
 * @returns {Box}
 */
function callerBox(search, node) {
  const {profile, weights, totals, selves} = search.scope;
  return flameBox(
    search.scope,
    profile.callables[node],
    {weight: weights[node], total: totals[node], self: selves[node]},
    () => profile.children(node).flatMap((child) => (weights[child] ? [callerBox(search, child)] : [])),
    (query) => search.find(query)[node],
  );
}

/**
 * The stacks that pass through an inverted box: for each, the node that spent and the next one up.
 * @typedef {{spenders: number[], nexts: number[], weight: number, total: number}} Stacks
 */

/**
 * @param {FlameSearch} search
 * @param {Uint32Array} callers By node, with recursion left out.
 * @param {Callable} callable
 * @param {Stacks} stacks
 * @returns {Box}
 */
function spenderBox(search, callers, callable, stacks) {
  const {profile, selves} = search.scope;
  const children = () => {
    /** @type {Map<Callable, Stacks>} */
    const groups = new Map();
    stacks.nexts.forEach((node, index) => {
      if (!node) return;
      const spender = stacks.spenders[index];
      let group = groups.get(profile.callables[node]);
      if (!group) groups.set(profile.callables[node], (group = {spenders: [], nexts: [], weight: 0, total: 0}));
      group.spenders.push(spender);
      group.nexts.push(callers[node]);
      group.weight += Math.abs(selves[spender]);
      group.total += selves[spender];
    });
    return [...groups].map(([caller, group]) => spenderBox(search, callers, caller, group));
  };
  return flameBox(search.scope, callable, stacks, children, (query) => {
    const found = search.find(query);
    return stacks.nexts.reduce((sum, node, index) => sum + found[node] * Math.abs(selves[stacks.spenders[index]]), 0);
  });
}

/** @param {FlameSearch} search */
export function rootBox(search) {
  const {profile, selves, weights, totals} = search.scope;
  if (!search.callers) return callerBox(search, 0);
  const spenders = [...selves.keys()].filter((node) => selves[node]);
  const stacks = {spenders, nexts: spenders, weight: weights[0], total: totals[0]};
  return spenderBox(search, search.callers, profile.everything, stacks);
}
