// The finest amounts in the record: by node, line, type and set of labels.

import {FRAME_METRICS, PLACE_SIZE} from './profile.js';
import {SUM_SIZE} from './timeline.js';
/** @import {SlowFrame} from './data.js' */
/** @import {LabelSet} from './labels.js' */
/** @import {Profile} from './profile.js' */
/** @import {Span, Timeline} from './timeline.js' */

/** @typedef {{node: number, line: number, type: string, set?: LabelSet, self: number}} Cell */

/**
 * @param {Profile} profile
 * @param {number[]} rows
 * @param {number} amounts How many follow each place.
 * @param {number} metric
 */
function unpackCells({data, labels}, rows, amounts, metric) {
  /** @type {Cell[]} */
  const cells = [];
  for (let at = 0; at < rows.length; at += PLACE_SIZE + amounts) {
    const [node, line, type, set] = rows.slice(at, at + PLACE_SIZE);
    cells.push({node, line, type: data.typeNames[type], set: labels.sets[set], self: rows[at + PLACE_SIZE + metric]});
  }
  return cells;
}

/**
 * A cell for what the page has no room for.
 * @param {Profile} profile
 * @param {number} node
 * @param {number} self
 * @param {LabelSet} [set]
 * @returns {Cell}
 */
function foldedCell(profile, node, self, set) {
  return {node: profile.foldOf(node), line: 0, type: profile.folded.name, set, self};
}

/**
 * @param {Profile} profile
 * @param {SlowFrame} frame
 * @param {number} metric
 */
export function cellsOfFrame(profile, {shares, totals}, metric) {
  if (metric >= FRAME_METRICS) return [];
  const cells = unpackCells(profile, shares.rows, FRAME_METRICS, metric);
  const left = cells.reduce((rest, {self}) => rest - self, totals[metric]);
  return shares.omitted ? [...cells, foldedCell(profile, 0, left)] : cells;
}

/**
 * @param {Profile} profile
 * @param {Timeline} timeline
 * @param {Span} stretch
 * @param {number} metric
 * @returns {Cell[]}
 */
export function cellsOfStretch(profile, timeline, stretch, metric) {
  const selves = new Float64Array(timeline.places.length);
  let left = 0;
  for (const {sums, dropped} of timeline.within(stretch)) {
    left += dropped[metric];
    for (let at = 0; at < sums.length; at += SUM_SIZE) selves[sums[at]] += sums[at + 1 + metric];
  }
  const cells = timeline.places.flatMap((place, number) =>
    selves[number] ? unpackCells(profile, [...place, selves[number]], 1, 0) : [],
  );
  return left ? [...cells, foldedCell(profile, 0, left)] : cells;
}

/**
 * The cells of each set of labels add up to its total.
 * @param {Profile} profile
 * @param {number} metric
 */
export function cellsOfSets(profile, metric) {
  const {data, labels, isSuspended, suspendedNode} = profile;
  const count = data.metrics.length;
  const cells = unpackCells(profile, data.cells.rows, count, metric);
  if (!data.cells.omitted) return cells;
  const rests = new Map(
    labels.sets.map((set) => [set, [set?.charges[metric] ?? 0, set?.charges[count + metric] ?? 0]]),
  );
  for (const {node, set, self} of cells) /** @type {number[]} */ (rests.get(set))[isSuspended[node]] -= self;
  for (const [set, [running, suspended]] of rests) {
    if (running) cells.push(foldedCell(profile, 0, running, set));
    if (suspended) cells.push(foldedCell(profile, suspendedNode, suspended, set));
  }
  return cells;
}
