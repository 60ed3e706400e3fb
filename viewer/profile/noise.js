// Which changes of a diff of several runs are within the noise, and what the page cannot tell about that.
// The marks are of the whole profile, so a filter that divides an amount leaves it unmarked.

/** @import {Callable} from './profile.js' */
/** @import {Scope} from './scope.js' */

/** @typedef {'self' | 'total'} Amount */

/** @param {Scope} scope */
export function hasNoiseMarks({profile}) {
  return Boolean(profile.data.comparison?.noise);
}

/**
 * @param {Scope} scope
 * @param {'functions' | 'nodes' | 'lines'} list
 * @param {number} index
 * @param {Amount} amount
 */
function isMarked({profile: {data}, filter}, list, index, amount) {
  const bit = filter.metric + (amount === 'total' ? data.metrics.length : 0);
  return Boolean(((data.comparison?.noise?.[list][index] ?? 0) >> bit) & 1);
}

/**
 * A stack is either running or suspended, so that switch divides only the root.
 * @param {Scope} scope
 */
export function hasMarkedStacks(scope) {
  return hasNoiseMarks(scope) && !scope.needsCells && scope.filter.owner === undefined;
}

/**
 * @param {Scope} scope
 * @param {Callable} callable
 * @param {Amount} amount
 */
export function isNoisyFunction(scope, {row}, amount) {
  return scope.isWhole && isMarked(scope, 'functions', row, amount);
}

/**
 * @param {Scope} scope
 * @param {number} node
 * @param {Amount} amount
 */
export function isNoisyNode(scope, node, amount) {
  return (node ? hasMarkedStacks(scope) : scope.isWhole) && isMarked(scope, 'nodes', node, amount);
}

/**
 * @param {Scope} scope
 * @param {{callable: Callable, line: number}} row
 */
export function isNoisyLine(scope, {callable, line}) {
  return scope.isWhole && isMarked(scope, 'lines', scope.profile.rankOfLine(callable, line), 'self');
}

/**
 * Says where noise is marked, since elsewhere a change without a mark may be noise too.
 * @param {Scope} scope
 */
export function whereNoiseIsMarked(scope) {
  if (!hasNoiseMarks(scope)) return '';
  if (scope.isWhole) return 'Noise is marked on boxes, functions and lines, but not in other tables.';
  return hasMarkedStacks(scope)
    ? 'Noise is marked on boxes. Choose Both to see it on functions and lines too.'
    : 'Noise is not marked under a filter, so any change here may be noise.';
}
