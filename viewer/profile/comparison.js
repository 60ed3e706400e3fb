// What a diff is measured against, and how much of it is noise.

import {spellCount, speller, spellSignedShare} from '../common/units.js';
/** @import {ProfileData} from './data.js' */

/**
 * The base's total, or its running or suspended part. 0 if it is not known.
 * @param {ProfileData} data
 * @param {number} metric
 * @param {boolean} [suspended]
 */
export function baseOf({comparison}, metric, suspended) {
  if (!comparison) return 0;
  return (suspended ? 0 : comparison.running[metric]) + (suspended === false ? 0 : comparison.suspended[metric]);
}

/**
 * Both totals and the change between them; or the change alone, if the base is not known.
 * @param {ProfileData} data
 * @param {number} metric
 * @param {number} change
 * @param {boolean} [suspended]
 */
export function spellComparison(data, metric, change, suspended) {
  const {unit} = data.metrics[metric];
  if (!data.comparison) return speller(unit, true)(change);
  const base = baseOf(data, metric, suspended);
  const spell = speller(unit, false);
  return `${spell(base)} → ${spell(base + change)}${base && change ? ` (${spellSignedShare(change, base)})` : ''}`;
}

/** @param {ProfileData} data */
export function noiseRemark(data) {
  const {comparison, metric, kind, interval} = data;
  if (!comparison) return false;
  const {baseRuns, newRuns, margins, noise} = comparison;
  if (baseRuns + newRuns === 2)
    return (kind !== 'alloc' || interval > 0) && 'One run a side cannot tell noise from change.';
  const means = `Means of ${spellCount(baseRuns)} and ${spellCount(newRuns)} runs`;
  const {name, total} = data.metrics[metric];
  const base = baseOf(data, metric);
  if (!margins[metric] || !base) return `${means}.`;
  const [low, high] = [-1, 1].map((sign) => spellSignedShare(total + sign * margins[metric], base));
  const verdict = `${Math.abs(total) <= margins[metric] ? 'within' : 'beyond'} the noise`;
  const marks = noise ? '' : ' A saved diff knows the noise only of its totals.';
  return `${means}. 95% interval of ${name}: ${low} to ${high}, so the change is ${verdict}.${marks}`;
}
