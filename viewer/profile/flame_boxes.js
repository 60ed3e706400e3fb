// A scope's call tree as boxes, from the callers down or from the spenders up.

import {figures, make, note} from '../common/dom.js';
import {shadeOf} from '../common/icicle.js';
import {goToDetails} from '../common/table.js';
import {isNoisyFunction, isNoisyNode} from './noise.js';
import {placeBesideName} from './profile.js';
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
 * @param {{weight: number, total: number, self?: number, isNoise: boolean, isSelfNoise?: boolean}} amounts
 * @param {() => Box[]} children
 * @param {(query: string) => number} matchesBelow
 * @returns {Box}
 */
function flameBox(scope, callable, {weight, total, self, isNoise, isSelfNoise}, children, matchesBelow) {
  const {spell, signed} = scope;
  const isReal = callable.amounts.length > 0;
  const place = () => make('span', '', placeBesideName(callable, callable.line));
  return {
    key: callable.shortId,
    label: callable.name,
    shorten: (room) => shortName(callable.name, room),
    amount: spell(total),
    words: callable.words,
    matchesBelow,
    weight,
    tone: !signed ? callable.kind : isNoise ? 'noise' : total > 0 ? 'grew' : 'shrank',
    shade: signed ? Math.abs(total) / (weight || 1) : shadeOf(callable.source),
    children: () => children().sort((a, b) => b.weight - a.weight),
    describe: () => [
      make('div', 'subject', make('b', '', callable.name), place()),
      figures('facts', [
        [self === undefined && isReal ? 'Through here' : 'Total', scope.withShare(total, isNoise)],
        ['Self', self !== undefined && isReal && scope.withShare(self, isSelfNoise)],
        ['Owner', callable.owner],
      ]),
      callable.kind === 'folded' && note('Calls too small to keep in this page.'),
    ],
    open: isReal ? () => goToDetails({tab: 'functions', function: callable.id}) : undefined,
  };
}

/**
 * @param {FlameSearch} search
 * @param {number} node
 * @returns {Box}
 */
function callerBox(search, node) {
  const {profile, weights, totals, selves} = search.scope;
  const isNoise = isNoisyNode(search.scope, node, 'total');
  const isSelfNoise = isNoisyNode(search.scope, node, 'self');
  return flameBox(
    search.scope,
    profile.callables[node],
    {weight: weights[node], total: totals[node], self: selves[node], isNoise, isSelfNoise},
    () => profile.children(node).flatMap((child) => (weights[child] ? [callerBox(search, child)] : [])),
    (query) => search.find(query)[node],
  );
}

/**
 * The stacks that pass through an inverted box: for each, the node that spent and the next one up.
 * @typedef {{spenders: number[], nexts: number[], weight: number, total: number, isNoise: boolean}} Stacks
 */

/**
 * An inverted box has a mark only where its amount is that of a stack, of a function or of the box above.
 * @param {Scope} scope
 * @param {Callable} callable
 * @param {Stacks} stacks
 * @param {Stacks | undefined} above Undefined for a function that spent.
 */
function areNoisyStacks(scope, callable, {spenders}, above) {
  if (!above && scope.isWhole) return isNoisyFunction(scope, callable, 'self');
  if (above?.spenders.length === spenders.length) return above.isNoise;
  return spenders.length === 1 && isNoisyNode(scope, spenders[0], 'self');
}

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
      const caller = profile.callables[node];
      let group = groups.get(caller);
      if (!group) groups.set(caller, (group = {spenders: [], nexts: [], weight: 0, total: 0, isNoise: false}));
      group.spenders.push(spender);
      group.nexts.push(callers[node]);
      group.weight += Math.abs(selves[spender]);
      group.total += selves[spender];
    });
    const above = callable === profile.everything ? undefined : stacks;
    for (const [caller, group] of groups) group.isNoise = areNoisyStacks(search.scope, caller, group, above);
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
  const isNoise = isNoisyNode(search.scope, 0, 'total');
  const stacks = {spenders, nexts: spenders, weight: weights[0], total: totals[0], isNoise};
  return spenderBox(search, search.callers, profile.everything, stacks);
}
