// Best paths, spelled as lheap/analysis/paths.c spells them, and the way up from an object.

import {spellCount} from '../common/units.js';
/** @import {HeapObject, Link} from './objects.js' */

/**
 * The end of a path: one step, or a run of equal ones.
 * @typedef {object} Stretch
 * @property {HeapObject} object Where it leads.
 * @property {Stretch} [before]
 * @property {number} repeats
 * @property {string} words
 * @property {string} path All the words so far, without their middle if they are many.
 */

const REPEATS_SPELLED_OUT = 3;
const PATH_END_CHARACTERS = 200;
const LONGEST_LOOP = 8;
const FEWEST_ARROWS_CUT = 3;
const HALF_CHARACTER = /\p{Surrogate}/gu;

/** @type {Map<HeapObject, Stretch>} */
const stretches = new Map();

/**
 * Whether a first step goes without saying, given the second.
 * @param {HeapObject} first
 * @param {string} second
 */
function isImplied({holder, step}, second) {
  if (holder?.holder) return false;
  return step === '_G' ? second.startsWith('.') : step === 'main thread' && second.includes(' -> ');
}

/**
 * @param {HeapObject} object
 * @param {Stretch | undefined} holder
 * @returns {Stretch}
 */
function extendPath(object, holder) {
  const {step, skipped, skipsUnlikeSteps} = object;
  const goesOn = holder?.object.step === step && !skipsUnlikeSteps && !holder.object.skipsUnlikeSteps;
  const repeats = (goesOn ? holder.repeats : 0) + (skipsUnlikeSteps ? 1 : 1 + skipped);
  const before = goesOn ? holder.before : holder && isImplied(holder.object, step) ? undefined : holder;
  const once = step[0] === '.' || step[0] === '[' ? step : ` -> ${step}`;
  let words = repeats > REPEATS_SPELLED_OUT ? `${once} (x${spellCount(repeats)})` : once.repeat(repeats);
  if (skipsUnlikeSteps) words = ` ... (${spellCount(skipped)} steps) ... ${words}`;
  else if (!before) words = words.replace(/^(\.| -> )/, '');
  let path = (before?.path ?? '') + words;
  if (path.length > 3 * PATH_END_CHARACTERS)
    path = `${path.slice(0, PATH_END_CHARACTERS)} ... ${path.slice(-PATH_END_CHARACTERS)}`.replace(HALF_CHARACTER, '');
  return {object, before, repeats, words, path};
}

/**
 * Undefined for the roots and for garbage.
 * @param {HeapObject} object
 */
export function lastStretchOf(object) {
  const unknown = [];
  let at = object;
  for (; at.holder && !stretches.has(at); at = at.holder) unknown.push(at);
  let stretch = stretches.get(at);
  for (const each of unknown.reverse()) stretches.set(each, (stretch = extendPath(each, stretch)));
  return stretch;
}

/** @param {HeapObject} object */
export function pathOf(object) {
  return lastStretchOf(object)?.path ?? (object.isGarbage ? '(garbage)' : '(roots)');
}

/**
 * An object's path without a long start that it shares with another's, such as the steps through a framework.
 * @param {HeapObject} object
 * @param {HeapObject} other
 */
export function pathBeside(object, other) {
  const [steps, others] = [object, other].map((each) => pathOf(each).split(' -> '));
  let shared = 0;
  while (shared + 1 < steps.length && steps[shared] === others[shared]) shared++;
  return (shared < FEWEST_ARROWS_CUT ? steps : ['...', ...steps.slice(shared)]).join(' -> ');
}

/**
 * Steps are alike if they differ only in an index or a quoted key.
 * @param {HeapObject} object
 */
function shapeOf({step}) {
  return step[0] === '[' ? '[*]' : step;
}

/**
 * The shapes of the steps that come again and again just above an object, as in a list or a tree.
 * @param {HeapObject} object
 */
function findLoop(object) {
  const seen = new Set();
  const loop = new Set();
  for (let at = object, count = 0; at.holder && count < 2 * LONGEST_LOOP; at = at.holder, count++)
    (seen.has(shapeOf(at)) || at.skipped ? loop : seen).add(shapeOf(at));
  return loop;
}

/**
 * The retainers on an object's best path. The first leads towards a root, past any long run of like steps.
 * @param {HeapObject} object
 * @returns {Link[]}
 */
export function waysUp(object) {
  const {holder, step, skipped} = object;
  if (!holder) return [];
  const loop = findLoop(object);
  const shapes = new Set();
  let top = object;
  let steps = 0;
  for (; top.holder && loop.has(shapeOf(top)); top = top.holder) {
    steps += 1 + top.skipped;
    shapes.add(shapeOf(top));
  }
  if (steps <= LONGEST_LOOP || top === holder) return [{object: holder, step, steps: 1 + skipped}];
  return [{object: top, step: [...shapes].join(', '), steps}, ...(skipped ? [] : [{object: holder, step}])];
}
