// Callers and callees with recursion left out, so that no function is its own and their shares add up.

/** @import {Callable, Profile} from './profile.js' */
/** @import {FunctionRow, Scope} from './scope.js' */

/**
 * For each node, the caller of the outermost call of its function on its stack.
 * @param {Profile} profile
 */
export function outermostCallers({functions, callables, parents, preorder, sizes}) {
  const callers = new Uint32Array(parents.length);
  const outermost = new Uint32Array(functions.length);
  const openUntil = new Uint32Array(functions.length);
  for (let at = 1; at < preorder.length; at++) {
    const node = preorder[at];
    const {row} = callables[node];
    if (at >= openUntil[row]) [outermost[row], openUntil[row]] = [node, at + sizes[node]];
    callers[node] = parents[outermost[row]];
  }
  return callers;
}

/**
 * Each stack counts for whoever made its outermost call of the function. That is `everything` at the top.
 * @param {Scope} scope
 * @param {Callable} callable
 */
export function callersOf(scope, callable) {
  const {callables} = scope.profile;
  const callers = outermostCallers(scope.profile);
  return scope.tally((node) => callables[node] === callable && callables[callers[node]]).filter(({total}) => total);
}

/**
 * Each stack counts for what its innermost call of the function called.
 * @param {Scope} scope
 * @param {Callable} callable
 * @returns {FunctionRow[]}
 */
export function calleesOf({profile: {callables, parents}, selves}, callable) {
  /** By node: the callee that it lies in, or 0. */
  const callees = new Uint32Array(parents.length);
  /** @type {Map<Callable, number>} */
  const totals = new Map();
  for (let node = 1; node < parents.length; node++) {
    if (callables[node] === callable) continue;
    callees[node] = callables[parents[node]] === callable ? node : callees[parents[node]];
    const callee = callees[node] && callables[callees[node]];
    if (callee) totals.set(callee, (totals.get(callee) ?? 0) + selves[node]);
  }
  return [...totals]
    .flatMap(([callee, total]) => (total ? [{callable: callee, self: 0, total}] : []))
    .sort((a, b) => Math.abs(b.total) - Math.abs(a.total));
}

/**
 * @param {Scope} scope
 * @param {Callable} callable
 */
export function isRecursive({profile, weights}, callable) {
  const nearest = profile.nearest((each) => each === callable);
  return profile.callables.some((each, node) => each === callable && weights[node] && nearest[profile.parents[node]]);
}
